#include "sentry/time/clocks.h"

/* The longest tick that Linux can be built with. */
#define TICK (10 * MILLISECOND)

/* A negative clock id is the complement of a process or thread id, above these three bits. */
enum {
    CPU_CLOCK_USER = 1,
    CPU_CLOCK_SCHEDULER = 2,
    CPU_CLOCK_DESCRIPTOR = 3,
    CPU_CLOCK_TYPE = 3,
    CPU_CLOCK_OF_THREAD = 4,
    CPU_CLOCK_BITS = 3,
};

/* `owner` is 0 for the caller itself. */
static int find_cpu_clock(struct task *task, int owner, unsigned bits, enum clock_use use,
                          struct guest_clock *clock)
{
    unsigned type = bits & CPU_CLOCK_TYPE;
    if (type == CPU_CLOCK_DESCRIPTOR)
        return use == FOR_TIMING && !(bits & CPU_CLOCK_OF_THREAD) ? -EOPNOTSUPP : -EINVAL;
    *clock = (struct guest_clock){
        .kind = bits & CPU_CLOCK_OF_THREAD ? THREAD_CLOCK : PROCESS_CLOCK,
        .user_only = type == CPU_CLOCK_USER,
        .resolution = type == CPU_CLOCK_SCHEDULER ? 1 : TICK,
    };
    if (clock->kind == THREAD_CLOCK) {
        clock->id = owner ? owner : task->tid;
        const struct task *thread = task_find(task->kernel, clock->id);
        return thread && thread->process == task->process ? 0 : -EINVAL;
    }
    clock->id = !owner || (owner == task->tid && use == FOR_READING) ? task->process->pid : owner;
    return process_find(task->kernel, clock->id) ? 0 : -EINVAL;
}

int guest_clock_find(struct task *task, clockid_t id, enum clock_use use, struct guest_clock *clock)
{
    if (id < 0)
        return find_cpu_clock(task, ~id >> CPU_CLOCK_BITS, (unsigned)id, use, clock);

    *clock = wall_clock(id);
    switch (id) {
    case CLOCK_REALTIME:
    case CLOCK_MONOTONIC:
    case CLOCK_BOOTTIME:
    case CLOCK_TAI:
        return 0;
    case CLOCK_REALTIME_COARSE:
    case CLOCK_MONOTONIC_COARSE:
        clock->resolution = TICK;
        return use == FOR_READING ? 0 : -EOPNOTSUPP;
    case CLOCK_MONOTONIC_RAW:
        return use == FOR_READING ? 0 : -EOPNOTSUPP;
    case CLOCK_REALTIME_ALARM:
    case CLOCK_BOOTTIME_ALARM: /* as on a machine with no hardware clock */
        return use == FOR_READING ? -EINVAL : -EOPNOTSUPP;
    case CLOCK_PROCESS_CPUTIME_ID:
        return find_cpu_clock(task, 0, CPU_CLOCK_SCHEDULER, use, clock);
    case CLOCK_THREAD_CPUTIME_ID:
        return find_cpu_clock(task, 0, CPU_CLOCK_SCHEDULER | CPU_CLOCK_OF_THREAD, use, clock);
    default:
        return -EINVAL;
    }
}

nanoseconds guest_clock_read(struct kernel *kernel, const struct guest_clock *clock)
{
    if (clock->kind == WALL_CLOCK)
        return clock_read(clock->id);

    nanoseconds time;
    if (clock->kind == THREAD_CLOCK) {
        struct task *task = task_find(kernel, clock->id);
        if (!task)
            return -ESRCH;
        time = task_cpu_clock(task);
    } else {
        struct process *process = guest_clock_process(kernel, clock);
        if (!process)
            return -ESRCH;
        time = clock->user_only ? process_usage(process).user : process_cpu_clock(process);
    }
    return MAX(time, 0); /* a guest can falsify its own CPU time */
}

nanoseconds deadline_at(clockid_t clock, nanoseconds time)
{
    if (clock == CLOCK_MONOTONIC)
        return time;
    nanoseconds left = time - clock_read(clock);
    return deadline_after(MAX(left, 0));
}

nanoseconds timespec_copy_in(struct task *task, guest_addr from)
{
    struct timespec time;
    TRY(copy_in(&task->caller, &time, from, sizeof time));
    return timespec_valid(time) ? from_timespec(time) : -EINVAL;
}

int timespec_copy_out(struct task *task, guest_addr to, nanoseconds time)
{
    struct timespec converted = to_timespec(time);
    return copy_out(&task->caller, to, &converted, sizeof converted);
}

nanoseconds timeval_checked(struct timeval time)
{
    if (time.tv_sec < 0 || time.tv_usec < 0 || time.tv_usec >= SECOND / MICROSECOND)
        return -EINVAL;
    return from_timespec((struct timespec){time.tv_sec, time.tv_usec * MICROSECOND});
}
