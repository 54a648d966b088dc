/* The output that has not been sent. With a client it is bounded by the window; with none, the oldest goes.
 */
#include "sentry/jobs/streams/state.h"

#define FLUSH_DELAY (2 * MILLISECOND)

enum { RECORD_MAX = STREAM_MESSAGE_MAX - HEADER_BYTES, DROP_STEP = STREAM_WINDOW / 4 };

size_t backlog_room(const struct standard_streams *all)
{
    if (!attached(all) || all->ended || all->resting)
        return STREAM_WINDOW;
    uint64_t used = MAX(all->recorded - all->status.acknowledged, all->pending) + HEADER_BYTES;
    return used < STREAM_WINDOW ? STREAM_WINDOW - used : 0;
}

void backlog_remove(struct standard_streams *all, size_t size)
{
    all->pending -= size;
    if (all->pending)
        memmove(all->outgoing, all->outgoing + size, all->pending);
    all->last.size = 0;
}

static void drop_oldest(struct standard_streams *all)
{
    size_t offset = 0;
    while (offset < DROP_STEP) {
        struct stream_record record;
        memcpy(&record, all->outgoing + offset, HEADER_BYTES);
        uint32_t lost = (uint32_t)MIN(record.size, DROP_STEP - offset);
        all->dropped += lost;
        record.size -= lost;
        offset += lost + (record.size ? 0 : HEADER_BYTES);
        if (record.size)
            memcpy(all->outgoing + offset, &record, HEADER_BYTES);
    }
    backlog_remove(all, offset);
}

/* Takes up to `size` bytes, for which there is room, and at least PIPE_BUF of them. */
long backlog_take(struct standard_streams *all, enum stream_record_kind kind, struct io *io, size_t size)
{
    streams_dismiss_resting(all);
    size_t least = MIN(size, PIPE_BUF), needed = HEADER_BYTES + least;
    if (attached(all) && all->pending + needed > STREAM_MESSAGE_MAX && !(all->watch.events & POLLOUT))
        streams_flush(all);
    if (all->pending + needed > STREAM_WINDOW)
        drop_oldest(all);

    bool extends = all->last.size && all->last.kind == kind && all->last.size + least <= RECORD_MAX;
    size_t end = all->pending + needed <= STREAM_MESSAGE_MAX ? STREAM_MESSAGE_MAX : STREAM_WINDOW;
    size_t start = all->pending + (extends ? 0 : HEADER_BYTES);
    size = MIN(MIN(size, end - start), RECORD_MAX - (extends ? all->last.size : 0));
    size_t taken = (size_t)TRY(io_take(io, all->outgoing + start, size));

    if (attached(all) && timer_deadline(&all->flush_timer) == NEVER)
        timer_start(&all->kernel->loop, &all->flush_timer, deadline_after(FLUSH_DELAY));
    if (!extends) {
        all->last_offset = all->pending;
        all->last = (struct stream_record){.kind = kind};
    }
    all->last.size += taken;
    memcpy(all->outgoing + all->last_offset, &all->last, HEADER_BYTES);
    all->recorded += start + taken - all->pending;
    all->pending = start + taken;
    all->allowed -= taken;
    return (long)taken;
}
