/* The caller is the task that makes a syscall, as fs, net and loader see it. Unit tests supply their own.
 *
 * Other tasks run only inside caller_block and caller_yield. Across those two, hold a reference to
 * whatever you keep, and check your conditions again. Copies never let another task run. */
#pragma once

#include "base/clock.h"

struct caller;
struct io;

struct caller_ops {
    /* Each returns how many bytes it copied before the first bad address. */
    size_t (*read)(struct caller *caller, void *to, guest_addr from, size_t size);
    size_t (*write)(struct caller *caller, guest_addr to, const void *from, size_t size);
    /* The string's length, -EFAULT, or -ENAMETOOLONG if it and its NUL exceed `capacity`. */
    long (*read_string)(struct caller *caller, char *to, guest_addr from, size_t capacity);
    int (*block)(struct caller *caller, nanoseconds deadline);
    void (*wake)(struct caller *caller);
    int (*yield)(struct caller *caller);
    void (*signal)(struct caller *caller, int number);
    /* Optional. As `write`, with bytes that a host pipe already holds: they skip the sentry's memory. */
    size_t (*fill)(struct caller *caller, guest_addr to, int pipe, size_t size);
};

/* A snapshot holds no handler's stack. A call that was blocked is made again after a restore, and finds here
 * how far it had come. It is zero at the start of every other call. */
struct progress {
    bool resumed;
    uint64_t steps; /* in the handler's own terms, such as whole messages */

    /* These belong to io_begin. */
    const struct io *io;
    size_t io_size, moved;
};

struct caller {
    const struct caller_ops *ops;
    int pid; /* of the process, as the guest sees it */
    uint32_t uid, gid;
    uint64_t file_size_limit; /* RLIMIT_FSIZE */
    struct progress progress;
};

/* 0 or -EFAULT. */
static inline int copy_in(struct caller *caller, void *to, guest_addr from, size_t size)
{
    return caller->ops->read(caller, to, from, size) == size ? 0 : -EFAULT;
}

static inline int copy_out(struct caller *caller, guest_addr to, const void *from, size_t size)
{
    return caller->ops->write(caller, to, from, size) == size ? 0 : -EFAULT;
}

static inline long copy_string_in(struct caller *caller, char *to, guest_addr from, size_t capacity)
{
    return caller->ops->read_string(caller, to, from, capacity);
}

/* Sleeps. Returns 0 after caller_wake, which may be spurious; -ETIMEDOUT at the deadline; or
 * -ERESTARTSYS when a signal is pending or the task must die. */
static inline int caller_block(struct caller *caller, nanoseconds deadline)
{
    return caller->ops->block(caller, deadline);
}

/* Makes a blocked caller runnable. It does not run inside this call. */
static inline void caller_wake(struct caller *caller)
{
    caller->ops->wake(caller);
}

/* Call between the steps of long work: lets the loop run if this call has had its turn, and is cheap
 * otherwise. Returns -EINTR if the task must die. */
static inline int caller_yield(struct caller *caller)
{
    return caller->ops->yield(caller);
}

/* Sends the calling thread a signal such as SIGPIPE. */
static inline void caller_signal(struct caller *caller, int number)
{
    caller->ops->signal(caller, number);
}
