/* The clocks that a guest can name. Its wall clocks are the host's own, which its vDSO reads too. */
#pragma once

#include "sentry/task.h"

#include <sys/time.h>

struct guest_clock {
    enum { WALL_CLOCK, PROCESS_CLOCK, THREAD_CLOCK } kind;
    int id;         /* the host's clock, the process or the thread */
    bool user_only; /* leaves out system time */
    nanoseconds resolution;
    struct process *holder; /* replaces `id` where a process holds its own clock, from before it is listed */
};

enum clock_use { FOR_READING, FOR_TIMING };

/* -EINVAL if there is no such clock, or -EOPNOTSUPP if it cannot drive a timer. */
int guest_clock_find(struct task *task, clockid_t id, enum clock_use use, struct guest_clock *clock);

/* Of a PROCESS_CLOCK; NULL once it has been reaped. */
static inline struct process *guest_clock_process(struct kernel *kernel, const struct guest_clock *clock)
{
    return clock->holder ? clock->holder : process_find(kernel, clock->id);
}

/* -ESRCH once the process or thread has gone. */
nanoseconds guest_clock_read(struct kernel *kernel, const struct guest_clock *clock);

static inline struct guest_clock wall_clock(clockid_t id)
{
    return (struct guest_clock){.kind = WALL_CLOCK, .id = id, .resolution = 1};
}

/* The deadline at which a wall clock will show `time`, unless it is set meanwhile. */
nanoseconds deadline_at(clockid_t clock, nanoseconds time);

/* The time, -EFAULT or -EINVAL. */
nanoseconds timespec_copy_in(struct task *task, guest_addr from);
int timespec_copy_out(struct task *task, guest_addr to, nanoseconds time);

static inline struct timeval to_timeval(nanoseconds time)
{
    return (struct timeval){.tv_sec = time / SECOND, .tv_usec = time % SECOND / MICROSECOND};
}

/* The time, or -EINVAL. */
nanoseconds timeval_checked(struct timeval time);
