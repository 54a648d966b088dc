#include "host/library/files/client.h"

#include "host/text/path.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

static bool is_errno(uint32_t number)
{
    return number <= EHWPOISON;
}

static int settle(struct file_client *client, int result)
{
    if (result < 0)
        client->failure = result;
    return result;
}

int file_client_begin(struct file_client *client, enum file_operation operation, struct file_request request,
                      const char *path, const char *other)
{
    memset(&client->operation, 0,
           offsetof(struct file_client, message) - offsetof(struct file_client, operation));
    client->operation = operation;
    client->limit = request.limit;
    client->sending = operation == FILES_WRITE;
    client->patience_ends = NEVER;
    other = other ? other : "";
    if (strlen(path) >= PATH_MAX || strlen(other) >= PATH_MAX)
        return settle(client, -ENAMETOOLONG);

    struct control_message *message = &client->message;
    control_fill(message, (struct control_header){VISIT_FILES, operation, 0}, &request, sizeof request);
    char *end = stpcpy(stpcpy(message->body + sizeof request, path) + 1, other) + 1;
    message->body_size = (size_t)(end - message->body);
    /* A sentry that has hung up may have said why. */
    int result = control_send(client->channel, message, MSG_DONTWAIT);
    return settle(client, result == -EPIPE || result == -ECONNRESET ? 0 : result);
}

/* Gives NULL unless the next bytes are a string of just that length. */
static const char *take_string(struct file_client *client, size_t length)
{
    const char *text = client->message.body + client->message.body_size - client->unread;
    if (length >= MIN(client->unread, PATH_MAX) || strnlen(text, length + 1) != length)
        return NULL;
    client->unread -= length + 1;
    return text;
}

static uint64_t count_levels(const char *path)
{
    uint64_t levels = 1;
    for (; *path; path++)
        levels += *path == '/';
    return levels;
}

static bool entry_fits_request(const struct file_client *client)
{
    uint16_t event = client->entry.event;
    if (client->operation == FILES_STAT)
        return event == FILE_PRESENT && !client->started;
    if (client->operation == FILES_WATCH && event == FILE_EVENTS_LOST)
        return !client->path[0];
    bool expected = client->operation == FILES_LIST ? event == FILE_PRESENT
                                                    : event > FILE_PRESENT && event < FILE_EVENTS_LOST;
    return expected && path_is_plain(client->path) && count_levels(client->path) <= client->limit;
}

static int take_entry(struct file_client *client)
{
    struct file_entry *entry = &client->entry;
    if (client->unread < sizeof *entry)
        return -EPROTO;
    memcpy(entry, client->message.body + client->message.body_size - client->unread, sizeof *entry);
    client->unread -= sizeof *entry;
    client->path = take_string(client, entry->path_length);
    client->target = take_string(client, entry->target_length);
    if (!client->path || !client->target || !entry_fits_request(client) || entry->size > INT64_MAX ||
        entry->modified_nanoseconds >= SECOND || entry->mode & ~(uint32_t)(S_IFMT | ALLPERMS) ||
        !is_errno(entry->error))
        return -EPROTO;
    client->started = true;
    return NEWS_ENTRY;
}

static int accept_entries(struct file_client *client)
{
    size_t size = client->message.body_size;
    if (client->operation == FILES_WATCH && !client->started) {
        client->started = true;
        return size ? -EPROTO : NEWS_STARTED;
    }
    if (client->operation == FILES_LIST) {
        if (size > client->listing_room)
            return -EFBIG;
        client->listing_room -= size;
    }
    client->unread = size;
    return take_entry(client);
}

static int accept_contents(struct file_client *client)
{
    const struct control_message *message = &client->message;
    if (!client->started) {
        if (message->header.kind != CONTROL_FILE || message->header.size > client->limit)
            return -EPROTO;
        client->started = true;
        client->size = client->remaining = message->header.size;
        client->mode = message->header.detail & (S_IFMT | ALLPERMS);
        return NEWS_STARTED;
    }
    if (message->header.kind != CONTROL_DATA || !client->remaining ||
        message->body_size != MIN(client->remaining, CONTROL_BODY_MAX))
        return -EPROTO;
    client->remaining -= message->body_size;
    return NEWS_DATA;
}

static int accept_end(struct file_client *client)
{
    const struct control_header *header = &client->message.header;
    if (header->detail)
        return is_errno(header->detail) ? -(int)header->detail : -EPROTO;
    bool owes_answer = client->operation == FILES_READ || client->operation == FILES_STAT;
    if (header->kind != CONTROL_DONE || client->operation == FILES_WATCH || client->sending ||
        client->remaining || (owes_answer && !client->started))
        return -EPROTO;
    client->ended = true;
    return NEWS_ENDED;
}

static int accept_message(struct file_client *client)
{
    uint32_t kind = client->message.header.kind;
    if (kind == VISIT_PARTED)
        return client->message.header.detail == PARTED_PAUSED ? -ESHUTDOWN : -ECONNRESET;
    if (kind == CONTROL_DONE || kind == VISIT_REFUSED)
        return accept_end(client);
    switch (client->operation) {
    case FILES_READ:
        return accept_contents(client);
    case FILES_STAT:
    case FILES_LIST:
    case FILES_WATCH:
        return kind == FILES_ENTRIES ? accept_entries(client) : -EPROTO;
    case FILES_EXPORT:
        return NEWS_EXPORTED;
    default:
        return -EPROTO;
    }
}

nanoseconds file_client_deadline(const struct file_client *client)
{
    return client->deadline ? client->deadline : client->patience_ends;
}

int file_client_check_time(const struct file_client *client)
{
    if (client->cancelled && *client->cancelled)
        return -ECANCELED;
    return client->deadline && monotonic_now() >= client->deadline ? -ETIMEDOUT : 0;
}

/* 1 if it is worth trying again. */
static int wait_for_sentry(struct file_client *client, short events, nanoseconds until)
{
    nanoseconds now = monotonic_now();
    bool owed = client->sending ? client->wants_room : client->operation != FILES_WATCH || !client->started;
    if (owed && client->patience_ends == NEVER)
        client->patience_ends = now + FILES_PATIENCE;
    if (now >= file_client_deadline(client))
        return -ETIMEDOUT;
    if (now >= until)
        return 0;
    struct timespec duration = to_timespec(MIN(until, file_client_deadline(client)) - now);
    if (ppoll(&(struct pollfd){client->channel, events, 0}, 1, &duration, NULL) < 0)
        return errno == EINTR ? 0 : -errno;
    return 1;
}

static int receive(struct file_client *client, nanoseconds until)
{
    for (;;) {
        TRY(file_client_check_time(client));
        int result = control_receive(client->channel, &client->message, MSG_DONTWAIT);
        if (result == 0) {
            client->patience_ends = NEVER;
            return accept_message(client);
        }
        if (result != -EAGAIN)
            return result == -EPIPE ? -ECONNRESET : result;
        if (!TRY(wait_for_sentry(client, POLLIN, until)))
            return NEWS_NONE;
    }
}

int file_client_next(struct file_client *client, nanoseconds until)
{
    if (client->failure || client->ended)
        return client->failure ? client->failure : NEWS_ENDED;
    return settle(client, client->unread ? take_entry(client) : receive(client, until));
}

int file_client_await(struct file_client *client)
{
    int news;
    do
        news = file_client_next(client, NEVER);
    while (news == NEWS_NONE);
    return news;
}

static int wait_for_room(struct file_client *client, nanoseconds until)
{
    while (poll(&(struct pollfd){client->channel, POLLOUT, 0}, 1, 0) <= 0)
        if (!TRY(wait_for_sentry(client, POLLOUT, until)))
            return 0;
    client->wants_room = false;
    client->patience_ends = NEVER;
    return 1;
}

int file_client_wait_for_room(struct file_client *client, nanoseconds until)
{
    TRY(client->failure);
    return settle(client, wait_for_room(client, until));
}

static int transmit(struct file_client *client, const struct msghdr *message, nanoseconds until)
{
    for (;;) {
        TRY(file_client_check_time(client));
        client->wants_room = sendmsg(client->channel, message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0;
        if (!client->wants_room) {
            client->patience_ends = NEVER;
            return 1;
        }
        if (errno == EPIPE || errno == ECONNRESET) {
            int reason = receive(client, 0);
            return reason < 0 ? reason : -ECONNRESET;
        }
        if (errno != EAGAIN)
            return -errno;
        if (!TRY(wait_for_sentry(client, POLLOUT, until)))
            return 0;
    }
}

int file_client_send(struct file_client *client, struct control_header header, const void *data, size_t size,
                     nanoseconds until)
{
    TRY(client->failure);
    struct iovec parts[] = {{&header, sizeof header}, {(void *)data, size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    int sent = settle(client, transmit(client, &message, until));
    if (sent > 0 && header.kind == CONTROL_DONE)
        client->sending = false;
    return sent;
}
