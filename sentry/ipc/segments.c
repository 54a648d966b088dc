#include "sentry/ipc/segments.h"

#include <sys/shm.h>

static void segment_free(struct file_watcher *watcher)
{
    struct segment *segment = CONTAINER_OF(watcher, struct segment, watcher);
    ipc_remove(&segment->kernel->segments, &segment->object);
    ledger_free(&segment->kernel->ledger, segment);
}

struct segment *segment_allocate(struct kernel *kernel, struct file *file, size_t size)
{
    struct segment *segment = ledger_alloc(&kernel->ledger, sizeof *segment);
    if (!segment)
        return NULL;
    segment->kernel = kernel;
    segment->file = file_get(file);
    segment->size = size;
    segment->watcher.closed = segment_free;
    list_append(&file->watchers, &segment->watcher.link);
    return segment;
}

struct segment *segment_find(struct kernel *kernel, int id)
{
    struct ipc_object *object = ipc_find(&kernel->segments, id);
    return object ? CONTAINER_OF(object, struct segment, object) : NULL;
}

struct segment *segment_of_file(const struct file *file)
{
    struct file_watcher *first = LIST_FIRST_OF(&file->watchers, struct file_watcher, link);
    return first && first->closed == segment_free ? CONTAINER_OF(first, struct segment, watcher) : NULL;
}

void segment_remove(struct segment *segment)
{
    if (segment->object.permissions.mode & SHM_DEST)
        return;
    segment->object.permissions.mode |= SHM_DEST;
    ipc_forget_key(&segment->kernel->segments, &segment->object);
    file_put(segment->file);
}

void segments_remove_all(struct kernel *kernel)
{
    TREE_FOR_EACH(segment, &kernel->segments.by_id, struct segment, object.id_node)
        segment_remove(segment);
}
