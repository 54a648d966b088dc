/* membarrier. A thread that comes out of guest code to the sentry has passed a full barrier on the way. */
#include "sentry/memory/memory.h"
#include "sentry/syscalls/syscalls.h"
#include "sentry/tasks/scheduler.h"

#include <linux/membarrier.h>

enum {
    REGISTRATIONS = MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED | MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED,
    BARRIERS = MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_GLOBAL_EXPEDITED | MEMBARRIER_CMD_PRIVATE_EXPEDITED,
};

#define FIRST_PAUSE (20 * MICROSECOND)
#define LONGEST_PAUSE (10 * MILLISECOND)

/* The pauses grow, because a hostile thread may never come out. */
static int await_exit_from_guest(struct task *task, struct task *other)
{
    int tid = other->tid;
    uint64_t crossings = other->crossings;
    context_interrupt(other->context);
    for (nanoseconds pause = FIRST_PAUSE; other && other->crossings == crossings;
         pause = MIN(2 * pause, LONGEST_PAUSE)) {
        if (task->dying)
            return -EINTR;
        scheduler_sleep(task, TASK_BLOCKED, deadline_after(pause));
        other = task_find(task->kernel, tid);
    }
    return 0;
}

static int order_threads(struct task *task, bool everywhere)
{
    const struct tree_node *node;
    for (uint64_t tid = 0; (node = tree_ceiling(&task->kernel->tasks, tid));) {
        struct task *other = task_find(task->kernel, (int)node->key);
        tid = node->key + 1;
        if (other->crossings % 2 && (everywhere || other->memory == task->memory))
            TRY(await_exit_from_guest(task, other));
    }
    return 0;
}

long sys_membarrier(struct task *task, int command, int flags)
{
    if (flags)
        return -EINVAL;
    switch (command) {
    case MEMBARRIER_CMD_QUERY:
        return REGISTRATIONS | BARRIERS;
    case MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED: /* a global barrier reaches every thread anyway */
        return 0;
    case MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED:
        task->memory->private_barriers = true;
        return 0;
    case MEMBARRIER_CMD_GLOBAL:
    case MEMBARRIER_CMD_GLOBAL_EXPEDITED:
        return order_threads(task, true);
    case MEMBARRIER_CMD_PRIVATE_EXPEDITED:
        return task->memory->private_barriers ? order_threads(task, false) : -EPERM;
    default:
        return syscall_unsupported(task, -EINVAL);
    }
}
