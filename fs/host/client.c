#include "fs/host/client.h"

#include "base/channel.h"

#include <string.h>

int host_ask(struct fs *fs, enum view_operation operation, const char *path, struct view_cursor cursor,
             struct host_answer *answer)
{
    struct view_request request;
    size_t path_size = strlen(path) + 1;
    if (path_size > sizeof request.path)
        return -ENAMETOOLONG;
    request.operation = operation;
    request.cursor = cursor;
    memcpy(request.path, path, path_size);
    if (channel_send(fs->channel, &request, offsetof(struct view_request, path) + path_size, NULL, 0))
        return -EIO;

    struct view_reply *reply = fs->reply;
    struct channel_fds fds = {.count = 0};
    long size = channel_receive(fs->channel, reply, sizeof *reply, operation == VIEW_OPEN ? &fds : NULL, 0);
    if (size < (long)offsetof(struct view_reply, entries))
        return -EIO;
    *answer = (struct host_answer){.next = reply->entries,
                                   .end = (char *)reply + size,
                                   .fd = fds.count ? fds.fds[0] : -1,
                                   .more = reply->more,
                                   .cursor = reply->cursor};
    return reply->error;
}

const struct view_entry *host_answer_next(struct host_answer *answer)
{
    if (answer->next >= answer->end)
        return NULL;
    const struct view_entry *entry = (const struct view_entry *)answer->next;
    answer->next += view_entry_bytes(entry);
    return entry;
}
