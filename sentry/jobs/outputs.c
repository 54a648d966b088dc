/* Sends the working folder's new and changed files to the client. */
#include "sentry/jobs/originals.h"

#include <string.h>

static int send_entry(const struct surveyed *entry, enum control_kind kind, uint32_t detail, uint64_t size)
{
    return visit_reply(entry->job->visit, (struct control_header){kind, detail, size}, entry->path,
                       strlen(entry->path));
}

/* The size has been promised. If a guest cuts the file short meanwhile, zeros make it up, and the client is
 * told that it could not be read. */
static int send_contents(const struct surveyed *entry)
{
    struct visit *visit = entry->job->visit;
    struct control_message *message = &visit->message;
    bool whole = true;
    for (int64_t sent = 0; sent < entry->stat.st_size; sent += (int64_t)message->body_size) {
        message->header = (struct control_header){.kind = CONTROL_DATA};
        message->body_size = (size_t)MIN(entry->stat.st_size - sent, CONTROL_BODY_MAX);
        struct io io = io_local(&visit->caller, message->body, message->body_size);
        for (int64_t position = sent; whole && io.remaining;)
            whole = TRY(file_read(entry->file, &io, &position)) > 0;
        memset(message->body + message->body_size - io.remaining, 0, io.remaining);
        TRY(visit_send(visit));
    }
    return whole ? 0 : send_entry(entry, CONTROL_LEFT, LEFT_UNREADABLE, 0);
}

/* `state` is what is left of --max-files. */
static int send_if_changed(void *state, const struct surveyed *entry)
{
    uint64_t *room = state, size = (uint64_t)entry->stat.st_size;
    if (!entry->file)
        return send_entry(entry, CONTROL_LEFT, entry->left, 0);
    if (originals_unchanged(entry))
        return 0;
    if (S_ISDIR(entry->stat.st_mode))
        return send_entry(entry, CONTROL_FOLDER, 0, 0);
    if (!S_ISREG(entry->stat.st_mode))
        return send_entry(entry, CONTROL_LEFT, LEFT_NOT_REGULAR, 0);
    if (size > *room)
        return send_entry(entry, CONTROL_LEFT, LEFT_OVER_LIMIT, size);
    *room -= size;
    TRY(send_entry(entry, CONTROL_FILE, entry->stat.st_mode, size));
    return send_contents(entry);
}

int outputs_send(struct job *job)
{
    uint64_t room = job->config.limits.files;
    return survey(job, send_if_changed, &room);
}
