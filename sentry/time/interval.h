/* The three interval timers of setitimer, and the record that holds all of a process's timers. */
#pragma once

#include "sentry/time/countdown.h"

struct process_timer {
    struct countdown countdown;
    struct process *process;
    int signal;
};

struct process_timers {
    struct process_timer interval[ITIMER_PROF + 1];
    struct process_timer cpu_limit;
    struct tree posix; /* struct posix_timer by id */
    int next_id;
};

/* Makes the record on first use. NULL when memory is short. */
struct process_timers *process_timers_of(struct process *process);

/* `which` is ITIMER_REAL, ITIMER_VIRTUAL or ITIMER_PROF. */
struct timer_setting interval_timer_get(struct process *process, int which);
int interval_timer_set(struct process *process, int which, struct timer_setting setting);
