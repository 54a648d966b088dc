/* A pipe is a ring of pages between the files that read it and those that write it. The pages are charged
 * to the sandbox's ledger, and freed when the last end closes. */
#pragma once

#include "fs/file.h"

struct pipe;

/* What a FIFO's inode holds. It outlives the open ends, each of which holds a dentry. */
struct fifo {
    struct pipe *pipe;                                 /* NULL while no end is open */
    int (*stat)(struct file *file, struct stat *stat); /* answers for an end, from `file->dentry` */
};

/* `flags` may hold O_NONBLOCK and O_DIRECT. On success the caller owns one reference to each end. */
int pipe_create(struct ledger *ledger, uint64_t inode, int flags, struct file *ends[2]);

/* As open(2) on a FIFO, so it may wait for the other side. `flags` become the file's. On success the caller
 * owns one reference, and sets the file's dentry. */
int pipe_open_fifo(struct ledger *ledger, struct fifo *fifo, struct caller *caller, int flags,
                   struct file **file);

/* Opens another end of a nameless pipe, for /proc/PID/fd. It never waits. */
int pipe_reopen(struct file *end, int flags, struct file **file);

/* True for an end of a pipe or of a FIFO. */
bool file_is_pipe(const struct file *file);

/* F_GETPIPE_SZ and F_SETPIPE_SZ. Each returns the capacity. */
long pipe_capacity(struct file *end);
long pipe_resize(struct file *end, uint64_t bytes);

/* How many bytes a write would take now without waiting, counting whole free pages. */
size_t pipe_room(struct file *end);

/* Copies the bytes that follow the first `skip` into the sentry's memory, and leaves them in the pipe. */
long pipe_peek(struct file *end, struct io *io, size_t skip);
void pipe_discard(struct file *end, size_t size);

enum { PIPE_MAX_CAPACITY = 1 << 20 };

/* Makes the next write start a slot of its own. */
void pipe_close_last_slot(struct file *end);
bool pipe_last_slot_closed(struct file *end);

bool pipe_has_writers(struct file *end);
