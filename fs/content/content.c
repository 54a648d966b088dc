#include "fs/content/content.h"

#include <unistd.h>

static int copy_range(struct content *from, struct content *to, uint64_t offset, size_t size)
{
    char *buffer = from->fs->bounce;
    long got = TRY(from->ops->read(from, buffer, size, offset));
    return got && TRY(to->ops->write(to, buffer, (size_t)got, offset)) < got ? -ENOSPC : 0;
}

/* Copies all but the holes. Draining frees each piece once it is copied, so a file need not fit twice. */
static int transfer(struct content *from, struct content *to, uint64_t size, bool drain)
{
    for (uint64_t offset = 0; offset < size;) {
        long start = from->ops->seek(from, offset, SEEK_DATA);
        if (start == -ENXIO)
            break;
        offset = (uint64_t)TRY(start);
        long hole = TRY(from->ops->seek(from, offset, SEEK_HOLE));
        for (uint64_t end = MIN((uint64_t)hole, size); offset < end;) {
            size_t step = MIN(end - offset, BOUNCE_BYTES);
            /* What has been drained is nowhere else, so that kind of move goes on to its end. */
            if (ledger_keep_watch(from->fs->ledger) && !drain)
                return -EINTR;
            TRY(copy_range(from, to, offset, step));
            if (drain)
                TRY(from->ops->punch(from, offset, offset + step));
            offset += step;
        }
    }
    return 0;
}

int content_move(struct content *content, struct content fresh, uint64_t size)
{
    /* A heap page costs more than a memfd's, so in this direction each step frees room for the next. */
    bool drain = content->ops == &heap_content_ops;
    /* The copy takes over the charge for stored pages, so they need not fit twice either. */
    uint64_t credit = content->ops == &stored_content_ops ? content->stored.charged : 0;
    ledger_uncharge(content->fs->ledger, credit);
    int result = fresh.ops->resize(&fresh, size);
    if (!result)
        result = transfer(content, &fresh, MIN(size, content->size), drain);
    ledger_force_charge(content->fs->ledger, credit);
    if (!result) {
        content->ops->release(content);
        *content = fresh;
        return 0;
    }
    if (drain)
        transfer(&fresh, content, fresh.size, true);
    fresh.ops->release(&fresh);
    return result;
}
