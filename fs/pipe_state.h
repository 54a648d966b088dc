/* What a pipe shares with its records. */
#pragma once

#include "fs/pipe.h"

/* Capacity is counted in slots, as on Linux, so a pipe fills after the same writes as there. */
struct slot {
    char *page;
    unsigned start, end;
    bool packet; /* written with O_DIRECT: one read takes it whole, or loses the rest */
    bool closed; /* no later write joins it */
};

struct pipe {
    struct ledger *ledger;
    struct fifo *fifo; /* NULL for a nameless pipe */
    uint64_t inode;
    struct timespec created;
    struct wait_queue queue;

    struct slot *slots;
    unsigned slot_count, first, used;
    size_t bytes;

    unsigned ends, readers, writers;     /* an O_PATH end neither reads nor writes */
    uint64_t readers_seen, writers_seen; /* ever opened */
};

struct pipe_end {
    struct file file;
    struct pipe *pipe;
    uint64_t writers_before; /* a reader that has met no writer yet reports no hang-up */
};

static inline struct pipe *pipe_of(struct file *file)
{
    return CONTAINER_OF(file, struct pipe_end, file)->pipe;
}

static inline struct slot *slot_at(const struct pipe *pipe, unsigned index)
{
    return &pipe->slots[(pipe->first + index) % pipe->slot_count];
}

/* One with no ends yet, or NULL when memory is short. */
struct pipe *pipe_allocate(struct ledger *ledger);
int pipe_set_capacity(struct pipe *pipe, uint64_t bytes);
void pipe_free_if_unused(struct pipe *pipe);

/* A failure frees a pipe that has no other end. */
int pipe_open_end(struct pipe *pipe, int flags, struct file **file);

extern const struct object_kind pipe_kind, pipe_end_kind;
