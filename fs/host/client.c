#include "fs/host/client.h"

#include "platform/processor.h"

#include <string.h>

static int receive(struct fs *fs, struct host_answer *answer, struct channel_fds *fds)
{
    struct view_reply *reply = fs->reply;
    long size = channel_receive(fs->channel, reply, sizeof *reply, fds, 0);
    if (size < (long)offsetof(struct view_reply, entries))
        return -EIO;
    *answer = (struct host_answer){.next = reply->entries,
                                   .end = (char *)reply + size,
                                   .fd = fds && fds->count ? fds->fds[0] : -1,
                                   .more = reply->more,
                                   .cursor = reply->cursor};
    return reply->error;
}

static int ask(struct fs *fs, enum view_operation operation, const char *path, struct view_cursor cursor)
{
    UNZEROED struct view_request request;
    size_t path_size = strlen(path) + 1;
    if (path_size > sizeof request.path)
        return -ENAMETOOLONG;
    request.operation = operation;
    request.core = current_cpu() + 1;
    request.cursor = cursor;
    memcpy(request.path, path, path_size);
    return channel_send(fs->channel, &request, offsetof(struct view_request, path) + path_size, NULL, 0)
               ? -EIO
               : 0;
}

int host_ask(struct fs *fs, enum view_operation operation, const char *path, struct view_cursor cursor,
             struct host_answer *answer)
{
    TRY(ask(fs, operation, path, cursor));
    struct channel_fds fds = {.count = 0};
    return receive(fs, answer, operation == VIEW_OPEN ? &fds : NULL);
}

int host_ask_for_folder(struct fs *fs, const char *path, struct view_cursor cursor,
                        struct host_answer *answer, struct channel_fds *fds)
{
    TRY(ask(fs, VIEW_OPEN_FOLDER, path, cursor));
    return receive(fs, answer, fds);
}

long host_request_files(struct fs *fs, const char *const *paths, size_t count)
{
    struct view_request request = {.operation = VIEW_OPEN_MANY};
    size_t taken = 0, used = 0;
    for (; taken < MIN(count, CHANNEL_MAX_FDS); taken++) {
        size_t size = strlen(paths[taken]) + 1;
        if (size > sizeof request.path - used)
            break;
        memcpy(request.path + used, paths[taken], size);
        used += size;
    }
    if (!taken)
        return -ENAMETOOLONG;
    return channel_send(fs->channel, &request, offsetof(struct view_request, path) + used, NULL, 0)
               ? -EIO
               : (long)taken;
}

int host_receive_files(struct fs *fs, struct host_answer *answer, struct channel_fds *fds)
{
    return receive(fs, answer, fds);
}

const struct view_entry *host_answer_next(struct host_answer *answer)
{
    if (answer->next >= answer->end)
        return NULL;
    const struct view_entry *entry = (const struct view_entry *)answer->next;
    answer->next += view_entry_bytes(entry);
    return entry;
}
