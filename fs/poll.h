/* Waiting on several descriptors at once, for poll and select. */
#pragma once

#include "fs/fdtable.h"

struct poll_item {
    int fd;          /* a negative one is passed over */
    unsigned wanted; /* POLLERR and POLLHUP count only if they are here */
    unsigned found;  /* POLLNVAL if the descriptor is not open */

    /* While the caller sleeps. */
    struct file *file;
    struct caller *caller;
    struct waiter waiter;
};

/* How many items found something: 0 at the deadline, which may have passed. -ERESTARTSYS for a signal. */
long poll_wait(struct caller *caller, const struct fdtable *table, struct poll_item *items, size_t count,
               nanoseconds deadline);
