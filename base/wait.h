/* Wait queues. A zeroed queue is empty. Events are poll bits: POLLIN, POLLOUT and so on. */
#pragma once

#include "base/caller.h"
#include "base/list.h"

#define ALL_EVENTS (~0U)

struct wait_queue {
    struct list waiters;
};

struct waiter {
    struct list link;
    unsigned events; /* those that it cares for */
    /* Never blocks, and removes no waiter but its own. */
    void (*woken)(struct waiter *waiter, unsigned events);
};

void wait_queue_add(struct wait_queue *queue, struct waiter *waiter);
void wait_queue_remove(struct waiter *waiter);
void wait_queue_wake(struct wait_queue *queue, unsigned events);

/* Blocks once, with the results of caller_block. Loop around it until your condition holds. */
int wait_queue_block(struct wait_queue *queue, struct caller *caller, unsigned events, nanoseconds deadline);
