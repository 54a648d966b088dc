#include "base/io.h"

#include <string.h>

struct io io_guest(struct caller *caller, guest_addr base, size_t size)
{
    return (struct io){.caller = caller, .remaining = MIN(size, IO_MAX), .current = {base, size}};
}

struct io io_local(struct caller *caller, void *memory, size_t size)
{
    return (struct io){.caller = caller, .remaining = size, .local = memory, .current = {0, size}};
}

struct io io_vector(struct caller *caller, const struct io_segment *segments, size_t count)
{
    struct io io = {.caller = caller, .rest = segments};
    for (size_t i = 0; i < count; i++)
        io.remaining += MIN(segments[i].size, IO_MAX - io.remaining);
    return io;
}

int io_check_range(guest_addr base, uint64_t size)
{
    const guest_addr end = ((guest_addr)1 << 47) - PAGE_BYTES;
    return base <= end && size <= end - base ? 0 : -EFAULT;
}

int io_import_segments(struct caller *caller, struct io_segment *segments, guest_addr from, size_t count)
{
    if (count > IO_MAX_SEGMENTS)
        return -EINVAL;
    if (count)
        TRY(copy_in(caller, segments, from, count * sizeof *segments));
    for (size_t i = 0; i < count; i++)
        if (segments[i].size > INT64_MAX)
            return -EINVAL;
    for (size_t i = 0; i < count; i++)
        TRY(io_check_range(segments[i].base, count == 1 ? MIN(segments[i].size, IO_MAX) : segments[i].size));
    return 0;
}

/* How many of the next `size` bytes lie together. */
static size_t next_run(struct io *io, size_t size)
{
    size = MIN(size, io->remaining);
    while (size && !io->current.size)
        io->current = *io->rest++;
    return MIN(size, io->current.size);
}

void io_skip(struct io *io, size_t size)
{
    for (size_t run; (run = next_run(io, size)); size -= run) {
        io->current.base += run;
        io->current.size -= run;
        io->remaining -= run;
    }
}

void io_begin(struct io *io)
{
    struct progress *progress = &io->caller->progress;
    progress->io = io;
    progress->io_size = io->remaining;
    io->earlier = MIN(progress->moved, io->remaining);
    progress->moved = 0;
    io_skip(io, io->earlier);
}

long io_end(struct io *io, long result)
{
    io->caller->progress.io = NULL;
    return io->earlier ? (long)io->earlier + MAX(result, 0) : result;
}

void io_hand_over(struct io *to, const struct io *from)
{
    *to = *from;
    if (from->caller && from->caller->progress.io == from)
        from->caller->progress.io = to;
}

/* Exactly one of `to` and `from` is set. */
static long transfer(struct io *io, char *to, const char *from, size_t size)
{
    size_t done = 0;
    for (size_t run; (run = next_run(io, size - done));) {
        size_t moved = run;
        if (io->local && to)
            memcpy(to + done, io->local + io->current.base, run);
        else if (io->local && from)
            memcpy(io->local + io->current.base, from + done, run);
        else if (to)
            moved = io->caller->ops->read(io->caller, to + done, io->current.base, run);
        else
            moved = io->caller->ops->write(io->caller, io->current.base, from + done, run);
        io_skip(io, moved);
        done += moved;
        if (moved < run)
            return done ? (long)done : -EFAULT;
    }
    return (long)done;
}

long io_take(struct io *io, void *to, size_t size)
{
    return transfer(io, to, NULL, size);
}

long io_give(struct io *io, const void *from, size_t size)
{
    return transfer(io, NULL, from, size);
}

long io_give_zeros(struct io *io, size_t size)
{
    static char zeros[16 * KIB];
    size_t done = 0;
    while (done < size && io->remaining) {
        long moved = io_give(io, zeros, MIN(size - done, sizeof zeros));
        if (moved < 0)
            return done ? (long)done : moved;
        done += (size_t)moved;
    }
    return (long)done;
}

size_t io_fill(struct io *io, int pipe, size_t size)
{
    if (io->local || !io->caller->ops->fill)
        return 0;
    size_t run = next_run(io, size);
    size_t moved = io->caller->ops->fill(io->caller, io->current.base, pipe, run);
    io_skip(io, moved);
    return moved;
}
