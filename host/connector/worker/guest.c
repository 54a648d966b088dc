#include "host/connector/worker/guest.h"

#include "base/scope.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum { IDLE_MILLISECONDS = 30 * 1000, LINGER_MILLISECONDS = 2000 };

static int await(const struct guest *guest, short events, int milliseconds)
{
    struct pollfd watch = {.fd = guest->fd, .events = events};
    return TRY(host_result(TEMP_FAILURE_RETRY(poll(&watch, 1, milliseconds)))) ? 0 : -ETIMEDOUT;
}

int guest_fill(struct guest *guest)
{
    size_t unread = (size_t)(guest->end - guest->at);
    if (unread == sizeof guest->input)
        return -EMSGSIZE;
    memmove(guest->input, guest->at, unread);
    guest->at = guest->input;
    guest->end = guest->input + unread;
    long got = TRY(host_result(read(guest->fd, guest->input + unread, sizeof guest->input - unread)));
    guest->end += got;
    return got ? 0 : -EPIPE;
}

static int await_input(struct guest *guest, int milliseconds)
{
    int error;
    while ((error = guest_fill(guest)) == -EAGAIN)
        TRY(await(guest, POLLIN, milliseconds));
    return error;
}

long guest_take_head(struct guest *guest, char head[HEAD_BYTES])
{
    /* An end of a head that is split between reads began within the last two bytes. */
    for (size_t searched = 0;;) {
        size_t unread = (size_t)(guest->end - guest->at);
        size_t size = http_head_size(guest->at + searched, unread - searched);
        if (size) {
            size += searched;
            memcpy(head, guest->at, size);
            guest->at += size;
            return (long)size;
        }
        searched = unread - MIN(unread, 2);
        TRY(await_input(guest, IDLE_MILLISECONDS));
    }
}

int guest_send(const struct guest *guest, const char *data, size_t size)
{
    while (size) {
        long sent = host_result(send(guest->fd, data, size, MSG_NOSIGNAL));
        if (sent == -EAGAIN)
            sent = await(guest, POLLOUT, -1);
        data += TRY(sent);
        size -= (size_t)sent;
    }
    return 0;
}

void guest_finish(struct guest *guest)
{
    shutdown(guest->fd, SHUT_WR);
    do
        guest->at = guest->end;
    while (await_input(guest, LINGER_MILLISECONDS) == 0);
}
