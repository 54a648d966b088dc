/* Nice values and I/O priorities. Each call names a thread, a process group or a user. */
#include "sentry/syscalls/syscalls.h"

#include <limits.h>

enum { IO_CLASS_SHIFT = 13, IO_CLASS_MASK = 7, IO_LEVEL_MASK = 7 };
enum { IO_CLASS_NONE, IO_CLASS_REALTIME, IO_CLASS_BEST_EFFORT, IO_CLASS_IDLE };

/* `which` is PRIO_PROCESS, PRIO_PGRP or PRIO_USER, and a `who` of 0 means the caller's own. */
static bool is_named(const struct task *task, const struct task *other, int which, int who)
{
    if (which == PRIO_PROCESS)
        return other->tid == (who ? who : task->tid);
    if (which == PRIO_PGRP)
        return other->process->group == (who ? who : task->process->group);
    return !who || (uint32_t)who == other->caller.uid;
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
    TREE_FOR_EACH(other, &task->kernel->tasks, struct task, node)
        if (is_named(task, other, which, who))
            highest = MAX(highest, PRIO_MAX - other->attributes.nice);
    return highest;
}

long sys_setpriority(struct task *task, int which, int who, int nice)
{
    if (!which_valid(which))
        return -EINVAL;
    nice = nice_clamp(nice);
    long result = -ESRCH;
    TREE_FOR_EACH(other, &task->kernel->tasks, struct task, node) {
        if (!is_named(task, other, which, who))
            continue;
        if (nice < other->attributes.nice)
            result = -EACCES;
        else
            other->attributes.nice = nice;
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
    TREE_FOR_EACH(other, &task->kernel->tasks, struct task, node) {
        const struct task_attributes *attributes = &other->attributes;
        int priority = which == PRIO_PROCESS ? attributes->io_priority : effective_io_priority(attributes);
        if (is_named(task, other, which, who))
            best = MIN(best, priority);
    }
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
    TREE_FOR_EACH(other, &task->kernel->tasks, struct task, node)
        if (is_named(task, other, which, who)) {
            other->attributes.io_priority = (uint16_t)priority;
            result = 0;
        }
    return result;
}
