/* The handle for one file operation. */
#include "base/scope.h"
#include "host/library/files/session.h"

#include <stdio.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

_Static_assert((int)GLOVEBOX_WATCH == FILES_WATCH && (int)GLOVEBOX_SET_MODE == FILES_SET_MODE &&
                   (int)GLOVEBOX_CHANGES_LOST == FILE_EVENTS_LOST,
               "the public numbers are the protocol's");

struct glovebox_transfer {
    struct file_session session;
    char path[PATH_MAX];
    glovebox_entry entry;
    bool closing;      /* the DONE of a write is still to be sent */
    int poller, timer; /* -1 until someone asks for the descriptor */
};

static int fail(const glovebox_transfer *transfer, int failure, glovebox_error *error)
{
    static const char *const actions[] = {"read", "write",  "examine", "list",
                                          "make", "rename", "remove",  "watch"};
    const struct file_session *session = &transfer->session;
    return file_session_fail(session, failure, actions[session->client.operation], transfer->path, error);
}

static int check_request(const glovebox_file_request *request, glovebox_error *error)
{
    if (request->operation < GLOVEBOX_READ || request->operation > GLOVEBOX_WATCH)
        return files_fail(error, -EINVAL, "%d is not a file operation", request->operation);
    if (request->flags & ~(uint32_t)(GLOVEBOX_RECURSIVE | GLOVEBOX_FOLLOW | GLOVEBOX_SET_MODE))
        return files_fail(error, -EINVAL, "%#x has an unknown flag", request->flags);
    if (!request->path || (request->operation == GLOVEBOX_RENAME && !request->new_path))
        return files_fail(error, -EINVAL, "a path is needed");
    return 0;
}

static int begin(glovebox_transfer *transfer, const glovebox_file_request *request)
{
    struct file_client *client = &transfer->session.client;
    client->listing_room = request->max_bytes ? request->max_bytes : transfer->session.visit.limits.files;
    struct file_request asked = {request->flags, request->mode, client->listing_room};
    if (request->operation == GLOVEBOX_LIST)
        asked.limit = MAX(request->depth, 1);
    else if (request->operation == GLOVEBOX_WATCH)
        asked.limit = request->flags & GLOVEBOX_RECURSIVE ? UINT64_MAX : 1;
    snprintf(transfer->path, sizeof transfer->path, "%s", request->path);
    return file_client_begin(client, request->operation, asked, request->path, request->new_path);
}

int glovebox_transfer_start(const char *sandbox, const glovebox_file_request *request,
                            glovebox_transfer **transfer, glovebox_error *error)
{
    *transfer = NULL;
    TRY(check_request(request, error));
    AUTO_FREE glovebox_transfer *made = calloc(1, sizeof *made);
    if (!made)
        return files_fail(error, -ENOMEM, "out of memory");
    made->poller = made->timer = -1;
    TRY(file_session_open(&made->session, sandbox, request->timeout, error));
    int result = begin(made, request);
    if (result < 0) {
        result = fail(made, result, error);
        glovebox_transfer_free(TAKE(made));
    }
    *transfer = TAKE(made);
    return result;
}

void glovebox_transfer_free(glovebox_transfer *transfer)
{
    if (!transfer)
        return;
    scope_close(&transfer->poller);
    scope_close(&transfer->timer);
    visit_close(&transfer->session.visit);
    free(transfer);
}

/* Makes the descriptor stand for what the transfer now waits for. */
static void aim(const glovebox_transfer *transfer)
{
    if (transfer->poller < 0)
        return;
    const struct file_client *client = &transfer->session.client;
    struct epoll_event wanted = {.events =
                                     EPOLLIN | (client->wants_room || transfer->closing ? EPOLLOUT : 0)};
    epoll_ctl(transfer->poller, EPOLL_CTL_MOD, client->channel, &wanted);
    nanoseconds deadline = file_client_deadline(client);
    struct itimerspec when = {.it_value = to_timespec(deadline == NEVER ? 0 : deadline)};
    timerfd_settime(transfer->timer, TFD_TIMER_ABSTIME, &when, NULL);
}

int glovebox_transfer_fd(glovebox_transfer *transfer)
{
    if (transfer->poller >= 0)
        return transfer->poller;
    struct epoll_event readable = {.events = EPOLLIN};
    AUTO_FD poller = epoll_create1(EPOLL_CLOEXEC);
    AUTO_FD timer = poller < 0 ? -1 : timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (timer < 0 || epoll_ctl(poller, EPOLL_CTL_ADD, timer, &readable) ||
        epoll_ctl(poller, EPOLL_CTL_ADD, transfer->session.client.channel, &readable))
        return -1;
    transfer->poller = take_fd(&poller);
    transfer->timer = take_fd(&timer);
    aim(transfer);
    return transfer->poller;
}

static nanoseconds wait_until(int milliseconds)
{
    return milliseconds < 0 ? NEVER : deadline_after(milliseconds * MILLISECOND);
}

static int present(glovebox_transfer *transfer, enum file_news news, const void **data, size_t *size)
{
    const struct file_client *client = &transfer->session.client;
    const struct file_entry *entry = &client->entry;
    switch (news) {
    case NEWS_STARTED:
        transfer->entry = (glovebox_entry){
            .path = transfer->path, .target = "", .size = client->size, .mode = client->mode};
        return GLOVEBOX_TRANSFER_STARTED;
    case NEWS_DATA:
        *data = client->message.body;
        *size = client->message.body_size;
        return GLOVEBOX_TRANSFER_DATA;
    case NEWS_ENTRY:
        transfer->entry = (glovebox_entry){.path = client->path,
                                           .target = client->target,
                                           .size = entry->size,
                                           .modified_seconds = entry->modified_seconds,
                                           .modified_nanoseconds = entry->modified_nanoseconds,
                                           .mode = entry->mode,
                                           .uid = entry->uid,
                                           .gid = entry->gid,
                                           .change = entry->event,
                                           .error = entry->error};
        return GLOVEBOX_TRANSFER_ENTRY;
    case NEWS_ENDED:
        return GLOVEBOX_TRANSFER_ENDED;
    default:
        return GLOVEBOX_TRANSFER_NOTHING;
    }
}

/* Gives an event, or a negative errno. */
static int advance(glovebox_transfer *transfer, nanoseconds until, const void **data, size_t *size)
{
    struct file_client *client = &transfer->session.client;
    if (transfer->closing) {
        if (!TRY(file_client_send(client, (struct control_header){.kind = CONTROL_DONE}, NULL, 0, until)))
            return GLOVEBOX_TRANSFER_NOTHING;
        transfer->closing = false;
    }
    if (client->wants_room)
        return TRY(file_client_wait_for_room(client, until)) ? GLOVEBOX_TRANSFER_WRITABLE
                                                             : GLOVEBOX_TRANSFER_NOTHING;
    return present(transfer, TRY(file_client_next(client, until)), data, size);
}

int glovebox_transfer_next(glovebox_transfer *transfer, int milliseconds, const void **data, size_t *size,
                           glovebox_error *error)
{
    const void *bytes = NULL;
    size_t count = 0;
    int event = advance(transfer, wait_until(milliseconds), &bytes, &count);
    if (data)
        *data = bytes;
    if (size)
        *size = count;
    if (event == GLOVEBOX_TRANSFER_NOTHING)
        aim(transfer);
    return event < 0 ? fail(transfer, event, error) : event;
}

const glovebox_entry *glovebox_transfer_entry(const glovebox_transfer *transfer)
{
    return &transfer->entry;
}

int64_t glovebox_transfer_write(glovebox_transfer *transfer, int milliseconds, const void *data, size_t size,
                                glovebox_error *error)
{
    struct file_client *client = &transfer->session.client;
    if (!client->sending || transfer->closing)
        return files_fail(error, -EINVAL, "this transfer takes no input");
    nanoseconds until = wait_until(milliseconds);
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = MIN(size - done, CONTROL_BODY_MAX);
        int sent = file_client_send(client, (struct control_header){.kind = CONTROL_DATA},
                                    (const char *)data + done, piece, until);
        if (sent < 0)
            return fail(transfer, sent, error);
        if (!sent) {
            aim(transfer);
            return (int64_t)done;
        }
    }
    return (int64_t)size;
}

void glovebox_transfer_close_input(glovebox_transfer *transfer)
{
    transfer->closing = transfer->session.client.sending;
    aim(transfer);
}
