#include "sentry/limits.h"

#include "sentry/time/timers.h"

/* Well above FD_SETSIZE, so that programs need not ask for more, and small enough to close in a loop. */
enum { OPEN_FILES_SOFT = 1 << 14, OPEN_FILES_HARD = 1 << 19 };
enum { PENDING_SIGNALS = 1 << 14, MESSAGE_QUEUE_BYTES = 819200 };

void limits_init(struct process *process)
{
    struct rlimit *limits = process->limits;
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        limits[resource] = (struct rlimit){RLIM_INFINITY, RLIM_INFINITY};

    rlim_t pids = process->kernel->config.limits.pids;
    limits[RLIMIT_STACK].rlim_cur = 8 * MIB;
    limits[RLIMIT_CORE].rlim_cur = 0;
    limits[RLIMIT_NPROC] = (struct rlimit){pids, pids};
    limits[RLIMIT_NOFILE] = (struct rlimit){OPEN_FILES_SOFT, OPEN_FILES_HARD};
    limits[RLIMIT_MEMLOCK] = (struct rlimit){8 * MIB, 8 * MIB};
    limits[RLIMIT_SIGPENDING] = (struct rlimit){PENDING_SIGNALS, PENDING_SIGNALS};
    limits[RLIMIT_MSGQUEUE] = (struct rlimit){MESSAGE_QUEUE_BYTES, MESSAGE_QUEUE_BYTES};
    limits[RLIMIT_NICE] = limits[RLIMIT_RTPRIO] = (struct rlimit){0, 0};
}

int limits_set(struct process *process, unsigned resource, struct rlimit limit)
{
    if (resource >= RLIM_NLIMITS || limit.rlim_cur > limit.rlim_max)
        return -EINVAL;
    if (limit.rlim_max > process->limits[resource].rlim_max)
        return -EPERM;
    struct rlimit old = process->limits[resource];
    process->limits[resource] = limit;
    if (resource == RLIMIT_CPU && process_timers_limits_changed(process) < 0) {
        process->limits[resource] = old;
        return -ENOMEM;
    }
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling)
        task->caller.file_size_limit = process->limits[RLIMIT_FSIZE].rlim_cur;
    return 0;
}
