/* Writes to a descriptor of the caller's without blocking, and without changing its flags, which other
 * processes share. The process ignores SIGPIPE. */
#pragma once

#include "base/clock.h"

struct sink {
    int fd;
    enum {
        SINK_PLAIN,    /* a file or a device, which no reader holds up */
        SINK_REOPENED, /* a pipe or a terminal, opened again as non-blocking; `fd` is ours */
        SINK_SOCKET,
        SINK_CAREFUL, /* could not be opened again: small writes, each after a poll */
    } kind;
};

struct sink sink_open(int fd);
void sink_close(struct sink *sink);

/* How many bytes went, -EAGAIN, or another error. */
long sink_write(const struct sink *sink, const void *data, size_t size);

/* Writes it all to `fd`, or gives -ETIMEDOUT once the reader has taken nothing for `patience`. */
int write_patiently(int fd, const void *data, size_t size, nanoseconds patience);
