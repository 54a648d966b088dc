/* Nice values and I/O priorities. Each call names a thread, a process group or a user. */
#include "sentry/syscalls/syscalls.h"

#include <limits.h>

enum { IO_CLASS_SHIFT = 13, IO_CLASS_MASK = 7, IO_LEVEL_MASK = 7 };
enum { IO_CLASS_NONE, IO_CLASS_REALTIME, IO_CLASS_BEST_EFFORT, IO_CLASS_IDLE };

/* The first id after `id` of a thread, or of a process whose leader may have ended; 0 if there is none. */
static int next_id(const struct kernel *kernel, int id)
{
    const struct tree_node *thread = tree_ceiling(&kernel->tasks, (uint64_t)id + 1);
    const struct tree_node *process = tree_ceiling(&kernel->processes, (uint64_t)id + 1);
    if (thread && (!process || thread->key < process->key))
        return (int)thread->key;
    return process ? (int)process->key : 0;
}

static int group_of(struct kernel *kernel, int id)
{
    const struct task *thread = task_find(kernel, id);
    return (thread ? thread->process : process_find(kernel, id))->group;
}

/* Steps `*id`, which starts at 0, through the threads that are named, and gives the settings of each. `which`
 * is PRIO_PROCESS, PRIO_PGRP or PRIO_USER, and a `who` of 0 means the caller's own. */
static struct task_attributes *next_named(const struct task *task, int which, int who, int *id)
{
    struct kernel *kernel = task->kernel;
    if (which == PRIO_PROCESS)
        return *id ? NULL : attributes_find(kernel, *id = who ? who : task->tid);
    if (which == PRIO_USER && who && (uint32_t)who != task->caller.uid)
        return NULL;
    while ((*id = next_id(kernel, *id)))
        if (which == PRIO_USER || group_of(kernel, *id) == (who ? who : task->process->group))
            return attributes_find(kernel, *id);
    return NULL;
}

static bool which_valid(int which)
{
    return which >= PRIO_PROCESS && which <= PRIO_USER;
}

/* Returns 20 less the nice value, which is never negative. */
long sys_getpriority(struct task *task, int which, int who)
{
    if (!which_valid(which))
        return -EINVAL;
    long highest = -ESRCH;
    int id = 0;
    for (struct task_attributes *other; (other = next_named(task, which, who, &id));)
        highest = MAX(highest, PRIO_MAX - other->nice);
    return highest;
}

long sys_setpriority(struct task *task, int which, int who, int nice)
{
    if (!which_valid(which))
        return -EINVAL;
    nice = nice_clamp(nice);
    long result = -ESRCH;
    int id = 0;
    for (struct task_attributes *other; (other = next_named(task, which, who, &id));) {
        if (nice < other->nice)
            result = -EACCES;
        else
            other->nice = nice;
        if (result == -ESRCH)
            result = 0;
    }
    return result;
}

/* With no class of its own, a task's I/O priority follows its nice value. */
static int effective_io_priority(const struct task_attributes *attributes)
{
    if (attributes->io_priority >> IO_CLASS_SHIFT != IO_CLASS_NONE)
        return attributes->io_priority;
    return IO_CLASS_BEST_EFFORT << IO_CLASS_SHIFT | (attributes->nice + PRIO_MAX) / 5;
}

/* The ioprio calls number the three kinds of target from 1. */
long sys_ioprio_get(struct task *task, int kind, int who)
{
    int which = (int)((unsigned)kind - 1);
    if (!which_valid(which))
        return -EINVAL;
    int best = INT_MAX;
    int id = 0;
    for (struct task_attributes *other; (other = next_named(task, which, who, &id));)
        best = MIN(best, which == PRIO_PROCESS ? other->io_priority : effective_io_priority(other));
    return best == INT_MAX ? -ESRCH : best;
}

long sys_ioprio_set(struct task *task, int kind, int who, int priority)
{
    int which = (int)((unsigned)kind - 1);
    int class = priority >> IO_CLASS_SHIFT & IO_CLASS_MASK;
    if (class == IO_CLASS_REALTIME)
        return -EPERM;
    if (class > IO_CLASS_IDLE || (class == IO_CLASS_NONE && priority & IO_LEVEL_MASK) || !which_valid(which))
        return -EINVAL;
    long result = -ESRCH;
    int id = 0;
    for (struct task_attributes *other; (other = next_named(task, which, who, &id));) {
        other->io_priority = (uint16_t)priority;
        result = 0;
    }
    return result;
}
