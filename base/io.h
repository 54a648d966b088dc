/* The buffer of a read or a write: a cursor over guest segments, or over the sentry's own memory.
 * It is a plain value, so a copy of it remembers a position. */
#pragma once

#include "base/caller.h"

/* Laid out as struct iovec. */
struct io_segment {
    guest_addr base;
    uint64_t size;
};

struct io {
    struct caller *caller; /* who blocks and gets signals; NULL only if the file never blocks */
    size_t remaining;
    bool nonblocking; /* O_NONBLOCK, MSG_DONTWAIT or the like applies to this call */
    size_t earlier;   /* what the call had moved before a restore; see io_begin */

    char *local; /* the sentry's memory, if not NULL */
    struct io_segment current;
    const struct io_segment *rest;
};

/* Linux moves at most this much in one call. */
#define IO_MAX ((size_t)0x7ffff000)

struct io io_guest(struct caller *caller, guest_addr base, size_t size);
struct io io_local(struct caller *caller, void *memory, size_t size);

/* The segments outlive the cursor. */
struct io io_vector(struct caller *caller, const struct io_segment *segments, size_t count);

enum { IO_MAX_SEGMENTS = 1024 };

/* Linux's first look at a buffer: -EFAULT unless all of it lies in the lower half of the address space. */
int io_check_range(guest_addr base, uint64_t size);

/* Copies a guest's array of struct iovec into `segments`, which has room for IO_MAX_SEGMENTS, with Linux's
 * checks. */
int io_import_segments(struct caller *caller, struct io_segment *segments, guest_addr from, size_t count);

/* Each moves up to `size` bytes and advances. It returns how many, which is short at the buffer's end or
 * at a bad address; -EFAULT if the first byte is bad. */
long io_take(struct io *io, void *to, size_t size);         /* from the buffer, for a write */
long io_give(struct io *io, const void *from, size_t size); /* into the buffer, for a read */
long io_give_zeros(struct io *io, size_t size);

/* Moves bytes that a host pipe already holds straight into the buffer, where that is possible. Returns how
 * many, which may be none. */
size_t io_fill(struct io *io, int pipe, size_t size);

void io_skip(struct io *io, size_t size);

/* A handler puts these two around a read or write that may block partway. After a restore, the first skips
 * the bytes that had moved, and the second adds them to the result. */
void io_begin(struct io *io);
long io_end(struct io *io, long result);

/* Copies a cursor that may be between those two, for the copy to do the work. Hand it back afterwards. */
void io_hand_over(struct io *to, const struct io *from);
