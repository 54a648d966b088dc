/* The event loop: timers, and host descriptors. A zeroed loop, timer or watch is ready for use.
 * Callbacks run outside any task, so they never block. A callback may find nothing to do.
 *
 * It sleeps in ppoll, because epoll drops the hint that keeps a wake-up on the waker's core. */
#pragma once

#include "base/clock.h"
#include "base/list.h"
#include "base/tree.h"

enum { LOOP_MAX_WATCHES = 1024 };

struct timer {
    struct tree_node node;
    void (*expired)(struct timer *timer);
};

struct watch {
    int fd;
    short events; /* POLLIN and so on; may be changed at any time, and 0 pauses the watch */
    void (*ready)(struct watch *watch, short events);
};

struct loop {
    struct tree timers;
    struct watch *watches[LOOP_MAX_WATCHES];
    size_t watch_count;
};

/* Starting a running timer moves it; NEVER stops it. A timer is stopped when its callback runs. */
void timer_start(struct loop *loop, struct timer *timer, nanoseconds deadline);
void timer_stop(struct loop *loop, struct timer *timer);

/* NEVER for a stopped timer. */
nanoseconds timer_deadline(const struct timer *timer);

void loop_watch(struct loop *loop, struct watch *watch);
void loop_unwatch(struct loop *loop, struct watch *watch);

nanoseconds loop_next_deadline(const struct loop *loop);
void loop_run_timers(struct loop *loop, nanoseconds now);

/* Sleeps until a watch is ready, a timer is due or `deadline` comes, then runs the callbacks. With a
 * deadline of 0 it only looks. */
void loop_wait(struct loop *loop, nanoseconds deadline);
