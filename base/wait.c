#include "base/wait.h"

struct sleeper {
    struct waiter waiter;
    struct caller *caller;
};

void wait_queue_add(struct wait_queue *queue, struct waiter *waiter)
{
    list_append(&queue->waiters, &waiter->link);
}

void wait_queue_remove(struct waiter *waiter)
{
    list_remove(&waiter->link);
}

void wait_queue_wake(struct wait_queue *queue, unsigned events)
{
    LIST_FOR_EACH(waiter, &queue->waiters, struct waiter, link)
        if (waiter->events & events)
            waiter->woken(waiter, events);
}

static void wake_sleeper(struct waiter *waiter, unsigned events)
{
    caller_wake(CONTAINER_OF(waiter, struct sleeper, waiter)->caller);
}

int wait_queue_block(struct wait_queue *queue, struct caller *caller, unsigned events, nanoseconds deadline)
{
    struct sleeper sleeper = {.waiter = {.events = events, .woken = wake_sleeper}, .caller = caller};
    wait_queue_add(queue, &sleeper.waiter);
    int result = caller_block(caller, deadline);
    wait_queue_remove(&sleeper.waiter);
    return result;
}
