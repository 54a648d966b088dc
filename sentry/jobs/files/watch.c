/* Reports the changes in a folder. They wait in a queue of batches, which is charged and bounded: past that,
 * the client is told that events were lost. */
#include "fs/notify/observer.h"
#include "sentry/jobs/files/request.h"

#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

enum { BATCH_BYTES = 2 * FILE_ENTRY_MAX, MAX_BATCHES = 64 };

struct batch {
    struct list link;
    size_t size, last; /* `last` is the offset of the latest entry */
    char bytes[BATCH_BYTES];
};

struct folder_watch {
    struct observer observer;
    struct file_call *call;
    struct list batches;
    size_t batch_count;
    bool lost, removed;
};

static enum file_event event_of(uint32_t mask)
{
    if (mask & IN_MOVE)
        return mask & IN_MOVED_FROM ? FILE_MOVED_AWAY : FILE_MOVED_HERE;
    if (mask & (IN_CREATE | IN_DELETE))
        return mask & IN_CREATE ? FILE_CREATED : FILE_REMOVED;
    return mask & IN_MODIFY ? FILE_WRITTEN : FILE_ATTRIBUTES;
}

static struct batch *batch_with_room(struct folder_watch *watch)
{
    struct batch *batch = LIST_LAST_OF(&watch->batches, struct batch, link);
    if (batch && batch->size + FILE_ENTRY_MAX <= BATCH_BYTES)
        return batch;
    batch = watch->batch_count < MAX_BATCHES
                ? ledger_alloc_raw(&watch->call->visit->kernel->ledger, sizeof *batch)
                : NULL;
    if (batch) {
        batch->size = batch->last = 0;
        list_append(&watch->batches, &batch->link);
        watch->batch_count++;
    }
    return batch;
}

static void free_batch(struct folder_watch *watch, struct batch *batch)
{
    list_remove(&batch->link);
    watch->batch_count--;
    ledger_free(&watch->call->visit->kernel->ledger, batch);
}

static void changed(struct observer *observer, const char *path, uint32_t mask)
{
    struct folder_watch *watch = CONTAINER_OF(observer, struct folder_watch, observer);
    caller_wake(&watch->call->visit->caller);
    struct batch *batch = path && !watch->lost ? batch_with_room(watch) : NULL;
    if (!batch) {
        watch->lost = true;
        return;
    }
    char *end = batch->bytes + batch->size;
    struct file_entry entry = {.event = event_of(mask), .mode = mask & IN_ISDIR ? S_IFDIR : 0};
    size_t size = entry_pack(end, entry, path, "");
    bool repeats = size == batch->size - batch->last && !memcmp(end - size, end, size);
    if (!repeats) {
        batch->last = batch->size;
        batch->size += size;
    }
}

static void folder_removed(struct observer *observer)
{
    struct folder_watch *watch = CONTAINER_OF(observer, struct folder_watch, observer);
    watch->removed = true;
    caller_wake(&watch->call->visit->caller);
}

/* A watching client has nothing to say. */
static int wait_for_news(struct visit *visit)
{
    TRY(caller_block(&visit->caller, NEVER));
    int result = visit_try_receive(visit);
    return result == -EAGAIN ? 0 : result < 0 ? result : -EPROTO;
}

static int report_changes(struct folder_watch *watch)
{
    struct control_message *message = &watch->call->visit->message;
    const struct control_header header = {.kind = FILES_ENTRIES};
    control_fill(message, header, NULL, 0);
    for (;;) {
        TRY(visit_send(watch->call->visit));
        while (!watch->batch_count && !watch->lost)
            TRY(watch->removed ? -ENOENT : wait_for_news(watch->call->visit));
        struct batch *batch = LIST_FIRST_OF(&watch->batches, struct batch, link);
        if (batch) {
            control_fill(message, header, batch->bytes, batch->size);
            free_batch(watch, batch);
        } else {
            message->header = header;
            message->body_size =
                entry_pack(message->body, (struct file_entry){.event = FILE_EVENTS_LOST}, "", "");
            watch->lost = false;
        }
    }
}

int serve_watch(struct file_call *call)
{
    AUTO_DENTRY folder = NULL;
    struct stat stat;
    struct path_request path = visit_path(call->visit, NULL, call->path);
    TRY(fs_lookup(&path, 0, &folder));
    TRY(dentry_stat(folder, &stat));
    TRY(S_ISDIR(stat.st_mode) ? dentry_access(folder, &call->visit->caller, R_OK) : -ENOTDIR);

    struct folder_watch watch = {.observer = {.folder = folder,
                                              .recursive = call->asked.flags & FILES_RECURSIVE,
                                              .changed = changed,
                                              .folder_removed = folder_removed},
                                 .call = call};
    observer_start(&watch.observer);
    int result = report_changes(&watch);
    observer_stop(&watch.observer);
    LIST_FOR_EACH(batch, &watch.batches, struct batch, link)
        free_batch(&watch, batch);
    return result;
}
