#include "base/loop.h"

#include "base/panic.h"

#include <poll.h>

void timer_stop(struct loop *loop, struct timer *timer)
{
    if (tree_linked(&timer->node))
        tree_remove(&loop->timers, &timer->node);
}

void timer_start(struct loop *loop, struct timer *timer, nanoseconds deadline)
{
    timer_stop(loop, timer);
    if (deadline != NEVER)
        tree_insert(&loop->timers, &timer->node, (uint64_t)MAX(deadline, 0));
}

nanoseconds timer_deadline(const struct timer *timer)
{
    return tree_linked(&timer->node) ? (nanoseconds)timer->node.key : NEVER;
}

void loop_watch(struct loop *loop, struct watch *watch)
{
    size_t slot = 0;
    while (slot < loop->watch_count && loop->watches[slot])
        slot++;
    ASSERT(slot < LOOP_MAX_WATCHES);
    loop->watches[slot] = watch;
    loop->watch_count = MAX(loop->watch_count, slot + 1);
}

void loop_unwatch(struct loop *loop, struct watch *watch)
{
    for (size_t slot = 0; slot < loop->watch_count; slot++)
        if (loop->watches[slot] == watch)
            loop->watches[slot] = NULL;
    while (loop->watch_count && !loop->watches[loop->watch_count - 1])
        loop->watch_count--;
}

nanoseconds loop_next_deadline(const struct loop *loop)
{
    const struct tree_node *first = tree_first(&loop->timers);
    return first ? (nanoseconds)first->key : NEVER;
}

void loop_run_timers(struct loop *loop, nanoseconds now)
{
    /* Bounded, so that a timer which restarts itself in the past cannot hold the loop. */
    for (size_t left = loop->timers.count; left && loop_next_deadline(loop) <= now; left--) {
        struct timer *timer = CONTAINER_OF(tree_first(&loop->timers), struct timer, node);
        timer_stop(loop, timer);
        timer->expired(timer);
    }
}

void loop_wait(struct loop *loop, nanoseconds deadline)
{
    UNZEROED struct pollfd fds[LOOP_MAX_WATCHES];
    size_t count = loop->watch_count;
    for (size_t slot = 0; slot < count; slot++) {
        const struct watch *watch = loop->watches[slot];
        fds[slot] = (struct pollfd){.fd = -1};
        if (watch && watch->events)
            fds[slot] = (struct pollfd){.fd = watch->fd, .events = watch->events};
    }

    nanoseconds next = loop_next_deadline(loop);
    deadline = MIN(deadline, next);
    nanoseconds now = monotonic_now();
    struct timespec timeout = to_timespec(MAX(deadline - now, 0));
    if (ppoll(fds, count, deadline == NEVER ? NULL : &timeout, NULL) > 0) {
        for (size_t slot = 0; slot < count; slot++) {
            struct watch *watch = loop->watches[slot];
            if (fds[slot].revents && watch && watch->fd == fds[slot].fd)
                watch->ready(watch, fds[slot].revents);
        }
    }
    loop_run_timers(loop, monotonic_now());
}
