/* File data in a snapshot: how it gets there, and the store that reads it in place. */
#include "base/snapshot/restorer.h"
#include "base/snapshot/saver.h"
#include "fs/content/content.h"

#include <string.h>
#include <unistd.h>

/* Whole pages of the file that lie together in the snapshot. Runs are in order, with holes between them. */
struct stored_run {
    uint64_t start, end, place;
};

/* The first run that ends after the offset, or NULL. */
static const struct stored_run *run_from(const struct content *content, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = content->stored.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (content->stored.runs[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < content->stored.count ? &content->stored.runs[low] : NULL;
}

static long stored_read(struct content *content, void *to, size_t size, uint64_t offset)
{
    for (size_t done = 0, step; done < size; done += step, offset += step) {
        const struct stored_run *run = run_from(content, offset);
        if (!run || run->start > offset) {
            step = run ? MIN(size - done, run->start - offset) : size - done;
            memset((char *)to + done, 0, step);
            continue;
        }
        step = MIN(size - done, run->end - offset);
        off_t place = (off_t)(run->place + offset - run->start);
        if (TEMP_FAILURE_RETRY(pread(content->stored.fd, (char *)to + done, step, place)) != (long)step)
            return -EIO;
    }
    return (long)size;
}

static long stored_seek(struct content *content, uint64_t offset, int whence)
{
    const struct stored_run *run = run_from(content, offset);
    if (whence == SEEK_DATA)
        return run ? (long)MAX(offset, run->start) : -ENXIO;
    return (long)(run && run->start <= offset ? MIN(run->end, content->size) : offset);
}

static uint64_t stored_footprint(struct content *content)
{
    return content->stored.charged;
}

static void stored_release(struct content *content)
{
    ledger_uncharge(content->fs->ledger, content->stored.charged);
    ledger_free(content->fs->ledger, content->stored.runs);
}

const struct content_ops stored_content_ops = {
    .read = stored_read, .seek = stored_seek, .footprint = stored_footprint, .release = stored_release};

bool stored_content_locate(const struct content *content, struct backing *backing)
{
    if (content->ops != &stored_content_ops || content->stored.count != 1 ||
        content->stored.charged < content->size)
        return false;
    backing->fd = content->stored.fd;
    backing->start = content->stored.runs->place;
    backing->size = content->stored.charged;
    return true;
}

static int save_run(struct saver *saver, struct content *content, uint64_t start, uint64_t end)
{
    char *buffer = content->fs->bounce;
    save_number(saver, PAGE_UP(end - start) / PAGE_BYTES);
    save_number(saver, start / PAGE_BYTES);
    for (uint64_t offset = start; offset < end && !saver_failed(saver); offset += BOUNCE_BYTES) {
        size_t step = MIN(end - offset, BOUNCE_BYTES);
        if (content->ops->read(content, buffer, step, offset) != (long)step)
            return -EIO;
        uint64_t place = save_pages(saver, buffer, step);
        if (offset == start)
            save_number(saver, place);
    }
    return 0;
}

static int save_runs(struct saver *saver, struct content *content)
{
    for (uint64_t offset = 0; offset < content->size && !saver_failed(saver);) {
        long data = content->ops->seek(content, offset, SEEK_DATA);
        if (data == -ENXIO)
            break;
        uint64_t start = (uint64_t)TRY(data);
        offset = (uint64_t)TRY(content->ops->seek(content, start, SEEK_HOLE));
        TRY(save_run(saver, content, start, offset));
    }
    return 0;
}

void content_save(struct saver *saver, struct content *content)
{
    save_number(saver, content->size);
    if (save_runs(saver, content))
        saver_fail(saver, "a file's data could not be read");
    save_number(saver, 0);
}

struct content content_restore(struct restorer *restorer)
{
    struct content content = {.ops = &stored_content_ops, .fs = restorer->fs, .stored = {.fd = restorer->fd}};
    content.size = restore_number(restorer, INT64_MAX);
    const uint64_t all_pages = PAGE_UP(content.size) / PAGE_BYTES;
    size_t capacity = 0;
    for (uint64_t pages, placed = 0; (pages = restore_number(restorer, all_pages));) {
        struct stored_run run = {.start = restore_number(restorer, all_pages - pages) * PAGE_BYTES};
        run.end = run.start + pages * PAGE_BYTES;
        run.place = restore_pages(restorer, pages * PAGE_BYTES);
        restore_require(restorer, run.start >= placed);
        placed = run.end;
        if (content.stored.count == capacity) {
            capacity += capacity / 2 + 1;
            content.stored.runs = restore_made(
                restorer, ledger_realloc(restorer->ledger, content.stored.runs, capacity * sizeof run));
        }
        content.stored.runs[content.stored.count++] = run;
        content.stored.charged += pages * PAGE_BYTES;
    }
    restore_try(restorer, ledger_charge(restorer->ledger, content.stored.charged));
    return content;
}
