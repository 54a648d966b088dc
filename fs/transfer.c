#include "fs/transfer.h"

#include "fs/pipe.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>

enum { CHUNK_BYTES = 64 * KIB };

/* The file that must change before any bytes can move, or NULL. */
static struct file *obstacle(const struct transfer *transfer)
{
    bool stream_source = !transfer->source->ops->seekable;
    /* A FIFO that has never had a writer reports no hang-up, yet is at its end. */
    bool ended = file_is_pipe(transfer->source) && !pipe_has_writers(transfer->source);
    if (stream_source && !ended && !file_poll_for(transfer->source, POLLIN | POLLHUP | POLLERR))
        return transfer->source;
    bool bounded_sink = stream_source || file_is_pipe(transfer->sink);
    if (bounded_sink && !(file_poll(transfer->sink) & (POLLOUT | POLLHUP | POLLERR)))
        return transfer->sink;
    return NULL;
}

static int wait_for(const struct transfer *transfer, struct file *file)
{
    struct io io = {.caller = transfer->caller};
    io.nonblocking = file->flags & O_NONBLOCK || (transfer->nonblocking && file_is_pipe(file));
    return file_wait(file, &io, POLLHUP | POLLERR | (file == transfer->source ? POLLIN : POLLOUT));
}

static int64_t *source_position(const struct transfer *transfer)
{
    return transfer->source_position ? transfer->source_position : &transfer->source->position;
}

/* Leaves the bytes in the source where it can, since the sink may take only some. The other sources feed
 * pipes, whose room is known. */
static long fetch(const struct transfer *transfer, struct io *io, size_t done)
{
    if (file_is_pipe(transfer->source))
        return pipe_peek(transfer->source, io, transfer->keep ? done : 0);
    if (!transfer->source->ops->seekable) {
        io->nonblocking = true;
        return file_read(transfer->source, io, NULL);
    }
    int64_t position = *source_position(transfer);
    return file_read(transfer->source, io, &position);
}

/* Linux lends pages to a pipe, so no later write joins them, unless another pipe gave its page up whole. */
static bool lent(const struct transfer *transfer)
{
    return !file_is_pipe(transfer->source) || file_poll(transfer->source) & POLLIN;
}

static void consume(const struct transfer *transfer, size_t size)
{
    int64_t *position = source_position(transfer);
    if (file_is_pipe(transfer->source) && !transfer->keep)
        pipe_discard(transfer->source, size);
    else if (transfer->source->ops->seekable)
        *position += (int64_t)MIN(size, (uint64_t)(INT64_MAX - *position));
}

static long move_chunk(const struct transfer *transfer, size_t size, size_t done)
{
    UNZEROED char chunk[CHUNK_BYTES];
    bool to_pipe = file_is_pipe(transfer->sink);
    if (to_pipe && file_poll(transfer->sink) & POLLERR) {
        caller_signal(transfer->caller, SIGPIPE);
        return -EPIPE;
    }
    size = MIN(size, sizeof chunk);
    if (to_pipe)
        size = MIN(size, pipe_room(transfer->sink));
    struct io in = io_local(transfer->caller, chunk, size);
    long fetched = fetch(transfer, &in, done);
    if (fetched <= 0)
        return fetched;

    /* Sleeping here would let another reader of a pipe take the same bytes. */
    struct io out = io_local(transfer->caller, chunk, (size_t)fetched);
    out.nonblocking = to_pipe || file_is_pipe(transfer->source);
    if (to_pipe)
        pipe_close_last_slot(transfer->sink);
    transfer->caller->progress.steps = done;
    io_begin(&out);
    long stored = TRY(io_end(&out, file_write(transfer->sink, &out, transfer->sink_position)));
    bool was_closed = file_is_pipe(transfer->source) && pipe_last_slot_closed(transfer->source);
    consume(transfer, (size_t)stored);
    if (to_pipe && (was_closed || lent(transfer)))
        pipe_close_last_slot(transfer->sink);
    return stored;
}

long transfer_run(const struct transfer *transfer, size_t count)
{
    for (struct file *file; count && (file = obstacle(transfer));)
        TRY(wait_for(transfer, file));

    count = MIN(count, IO_MAX);
    const struct progress *progress = &transfer->caller->progress;
    size_t done = progress->resumed ? MIN(progress->steps, count) : 0;
    if (done && transfer->source_position) /* the guest's copy changes only at the end */
        consume(transfer, done);
    while (done < count && !obstacle(transfer)) {
        long moved = move_chunk(transfer, count - done, done);
        if (moved <= 0)
            return done ? (long)done : moved;
        done += (size_t)moved;
        if (caller_yield(transfer->caller) < 0)
            break;
    }
    return (long)done;
}
