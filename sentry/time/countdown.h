/* A countdown runs a callback when a guest clock reaches a time. Every kind of guest timer is built on one.
 *
 * A periodic countdown stops at each expiry, and its owner calls countdown_advance once the guest has
 * noticed. CPU clocks are polled, at the earliest moment that they could be due, and not at all while their
 * process sleeps. */
#pragma once

#include "sentry/time/clocks.h"

/* A `value` of 0 means stopped, and an `interval` of 0 means once. */
struct timer_setting {
    nanoseconds value, interval;
};

struct countdown {
    struct kernel *kernel;
    struct guest_clock clock;
    void (*expired)(struct countdown *countdown); /* never blocks */

    bool running;
    bool ignores_clock_steps; /* a relative time on the real-time clock is kept on the monotonic one */
    nanoseconds expiry;       /* 0 if it is not set */
    nanoseconds interval;
    nanoseconds poll_step;
    struct timer timer;
    struct waiter dozing; /* on the process's `resuming` queue */
};

void countdown_init(struct countdown *countdown, struct kernel *kernel, struct guest_clock clock,
                    void (*expired)(struct countdown *countdown));

/* The callback never runs inside these three. -ESRCH if the clock's process or thread has gone. */
int countdown_set(struct countdown *countdown, struct timer_setting setting, bool absolute);
void countdown_stop(struct countdown *countdown); /* needed before it is freed */

/* Restarts a countdown that has expired, if it is periodic. Returns how many periods it missed meanwhile. */
uint64_t countdown_advance(struct countdown *countdown);

/* Runs the callback now if it is due, so that the guest never sees a timer that is late. */
void countdown_check(struct countdown *countdown);

/* Checks, and gives the time to the next expiry. */
struct timer_setting countdown_get(struct countdown *countdown);

/* To and from a struct itimerspec. -EFAULT or -EINVAL. */
int timer_setting_copy_in(struct task *task, struct timer_setting *setting, guest_addr from);
int timer_setting_copy_out(struct task *task, guest_addr to, struct timer_setting setting);
