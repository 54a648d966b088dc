/* POSIX timers. Each belongs to a process, and holds one place in the signal quota from the start. */
#pragma once

#include "sentry/signal/queue.h"
#include "sentry/time/countdown.h"

struct posix_timer {
    struct tree_node node; /* the key is its id */
    struct process *process;
    struct countdown countdown;
    struct queued_signal signal; /* numbered 0 for SIGEV_NONE */
    int thread;                  /* that the signal goes to, or 0 for the process */
    int overrun;                 /* of the last signal that was taken */
};

/* Returns the timer's id. `event` is the guest's, unchecked, or NULL for the default. */
int posix_timer_create(struct process *process, struct guest_clock clock, const struct sigevent *event);

/* For a process that has its record of timers. The caller fills in the signal, and counts it in the quota.
 * NULL when memory is short. */
struct posix_timer *posix_timer_add(struct process *process, struct guest_clock clock, int id);

struct posix_timer *posix_timer_find(struct process *process, int id);

/* Both withdraw a signal that is still pending. */
int posix_timer_set(struct posix_timer *timer, struct timer_setting setting, bool absolute);
void posix_timer_delete(struct posix_timer *timer);

/* Revives a periodic timer whose last signal was thrown away. */
void posix_timer_resend(struct posix_timer *timer);
