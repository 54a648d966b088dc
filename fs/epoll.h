/* An epoll set. Each entry listens on its file's queue, and joins the ready list when it hears something;
 * a wait polls only that list. An entry does not keep its file open, and goes when the file does. */
#pragma once

#include "fs/file.h"

#include <sys/epoll.h>

/* On success the caller owns one reference. */
int epoll_open(struct ledger *ledger, struct file **file);

bool file_is_epoll(const struct file *file);

/* As epoll_ctl, with its checks. `fd` and `target` together name the entry. */
int epoll_control(struct file *file, int operation, int fd, struct file *target, struct epoll_event event);

/* Stores up to `capacity` events at `out`, and returns how many: 0 at the deadline, which may have passed.
 * -ERESTARTSYS for a signal. */
long epoll_collect(struct file *file, struct caller *caller, guest_addr out, size_t capacity,
                   nanoseconds deadline);
