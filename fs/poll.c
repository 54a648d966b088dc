#include "fs/poll.h"

#include <poll.h>

static long examine(const struct fdtable *table, struct poll_item *items, size_t count)
{
    long ready = 0;
    for (struct poll_item *item = items; item < items + count; item++) {
        AUTO_FILE file = fd_get(table, item->fd);
        if (file)
            item->found = file_poll_for(file, item->wanted);
        else
            item->found = item->fd < 0 ? 0 : POLLNVAL;
        ready += item->found != 0;
    }
    return ready;
}

static void wake_caller(struct waiter *waiter, unsigned events)
{
    caller_wake(CONTAINER_OF(waiter, struct poll_item, waiter)->caller);
}

/* The references keep the queues alive if another thread closes a descriptor. */
static void subscribe(struct caller *caller, const struct fdtable *table, struct poll_item *item)
{
    item->file = fd_get(table, item->fd);
    item->caller = caller;
    item->waiter = (struct waiter){.events = item->wanted, .woken = wake_caller};
    if (item->file && item->file->queue)
        wait_queue_add(item->file->queue, &item->waiter);
}

long poll_wait(struct caller *caller, const struct fdtable *table, struct poll_item *items, size_t count,
               nanoseconds deadline)
{
    long ready = examine(table, items, count);
    if (ready || !deadline)
        return ready;

    for (size_t i = 0; i < count; i++)
        subscribe(caller, table, &items[i]);
    int result = 0;
    while (!ready && !result) {
        result = caller_block(caller, deadline);
        ready = examine(table, items, count);
    }
    for (size_t i = 0; i < count; i++) {
        wait_queue_remove(&items[i].waiter);
        file_put(TAKE(items[i].file));
    }
    return ready || result == -ETIMEDOUT ? ready : result;
}
