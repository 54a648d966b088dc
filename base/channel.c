#include "base/channel.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union rights {
    struct cmsghdr header;
    char space[CMSG_SPACE(CHANNEL_MAX_FDS * sizeof(int))];
};

int channel_send(int channel, const void *message, size_t size, const struct channel_fds *fds, int flags)
{
    struct iovec data = {(void *)message, size};
    struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
    union rights rights = {.space = {0}};
    if (fds && fds->count) {
        size_t bytes = fds->count * sizeof(int);
        rights.header.cmsg_len = CMSG_LEN(bytes);
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        memcpy(rights.space + CMSG_LEN(0), fds->fds, bytes);
        header.msg_control = &rights;
        header.msg_controllen = CMSG_SPACE(bytes);
    }
    return TEMP_FAILURE_RETRY(sendmsg(channel, &header, flags | MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

long channel_receive(int channel, void *message, size_t capacity, struct channel_fds *fds, int flags)
{
    struct iovec data = {message, capacity};
    struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
    union rights rights;
    if (fds) {
        fds->count = 0;
        header.msg_control = &rights;
        header.msg_controllen = sizeof rights;
    }
    /* A peer that goes without reading everything raises ECONNRESET once, ahead of its last messages. */
    long size;
    do
        size = recvmsg(channel, &header, flags | MSG_CMSG_CLOEXEC);
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    if (size < 0)
        return -errno;

    if (fds && header.msg_controllen >= sizeof rights.header && rights.header.cmsg_type == SCM_RIGHTS) {
        fds->count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(fds->fds, rights.space + CMSG_LEN(0), fds->count * sizeof(int));
    }
    if (!(header.msg_flags & MSG_TRUNC))
        return size;
    if (fds)
        channel_close_fds(fds);
    return -EMSGSIZE;
}

void channel_close_fds(struct channel_fds *fds)
{
    while (fds->count)
        close(fds->fds[--fds->count]);
}
