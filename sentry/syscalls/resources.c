/* Resource limits, and what a process has used. */
#include "sentry/limits.h"
#include "sentry/machine.h"
#include "sentry/memory/change.h"
#include "sentry/syscalls/syscalls.h"

#include <sys/times.h>

long sys_getrlimit(struct task *task, unsigned resource, guest_addr out)
{
    if (resource >= RLIM_NLIMITS)
        return -EINVAL;
    return copy_out(&task->caller, out, &task->process->limits[resource], sizeof(struct rlimit));
}

long sys_setrlimit(struct task *task, unsigned resource, guest_addr in)
{
    return in ? sys_prlimit64(task, 0, resource, in, 0) : -EFAULT;
}

long sys_prlimit64(struct task *task, int pid, unsigned resource, guest_addr in, guest_addr out)
{
    struct rlimit wanted = {0};
    if (in)
        TRY(copy_in(&task->caller, &wanted, in, sizeof wanted));
    const struct task *thread = pid ? task_find(task->kernel, pid) : task;
    struct process *process = thread ? thread->process : process_find(task->kernel, pid);
    if (!process)
        return -ESRCH;
    if (in && process->pid == INIT_PID)
        return -EPERM;
    if (resource >= RLIM_NLIMITS)
        return -EINVAL;
    struct rlimit old = process->limits[resource];
    if (in)
        TRY(limits_set(process, resource, wanted));
    const struct task *member = process_first_task(process);
    if (in && resource == RLIMIT_STACK && member && member->memory)
        memory_enlarge_stack(member->memory, wanted.rlim_cur);
    return out ? copy_out(&task->caller, out, &old, sizeof old) : 0;
}

long sys_getrusage(struct task *task, int who, guest_addr out)
{
    if (who != RUSAGE_SELF && who != RUSAGE_CHILDREN && who != RUSAGE_THREAD)
        return -EINVAL;
    struct usage usage =
        who == RUSAGE_CHILDREN ? task->process->children_usage : process_usage(task->process);
    if (who == RUSAGE_THREAD) {
        usage.user = task_cpu_clock(task);
        usage.system = 0;
        usage.switches = task->switches;
    }
    struct rusage result = usage_to_rusage(&usage);
    return copy_out(&task->caller, out, &result, sizeof result);
}

long sys_times(struct task *task, guest_addr out)
{
    if (out) {
        struct usage own = process_usage(task->process);
        const struct usage *children = &task->process->children_usage;
        struct tms times = {own.user / CLOCK_TICK, own.system / CLOCK_TICK, children->user / CLOCK_TICK,
                            children->system / CLOCK_TICK};
        TRY(copy_out(&task->caller, out, &times, sizeof times));
    }
    return monotonic_now() / CLOCK_TICK;
}
