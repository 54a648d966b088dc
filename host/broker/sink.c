#include "host/broker/sink.h"

#include "base/scope.h"
#include "host/text/path.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

struct sink sink_open(int fd)
{
    struct stat status;
    if (fstat(fd, &status) || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return (struct sink){fd, SINK_PLAIN};
    if (S_ISSOCK(status.st_mode))
        return (struct sink){fd, SINK_SOCKET};
    if (!S_ISFIFO(status.st_mode) && !(S_ISCHR(status.st_mode) && isatty(fd)))
        return (struct sink){fd, SINK_PLAIN};

    /* Opening a pty's master again would make a new pty. */
    unsigned number;
    if (S_ISCHR(status.st_mode) && !ioctl(fd, TIOCGPTN, &number))
        return (struct sink){fd, SINK_CAREFUL};
    int own = open(path_format("/proc/self/fd/%d", fd).text, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return own < 0 ? (struct sink){fd, SINK_CAREFUL} : (struct sink){own, SINK_REOPENED};
}

void sink_close(struct sink *sink)
{
    if (sink->kind == SINK_REOPENED)
        close(sink->fd);
    *sink = (struct sink){-1, SINK_PLAIN};
}

static bool wait_for_room(int fd, nanoseconds patience)
{
    struct pollfd request = {.fd = fd, .events = POLLOUT};
    struct timespec timeout = to_timespec(patience);
    return ppoll(&request, 1, &timeout, NULL) != 0;
}

long sink_write(const struct sink *sink, const void *data, size_t size)
{
    if (sink->kind == SINK_SOCKET)
        return host_result(TEMP_FAILURE_RETRY(send(sink->fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL)));
    if (sink->kind == SINK_CAREFUL) {
        if (!wait_for_room(sink->fd, 0))
            return -EAGAIN;
        size = MIN(size, PIPE_BUF);
    }
    return host_result(TEMP_FAILURE_RETRY(write(sink->fd, data, size)));
}

int write_patiently(int fd, const void *data, size_t size, nanoseconds patience)
{
    CLEANUP(sink_close) struct sink sink = sink_open(fd);
    for (size_t done = 0; done < size;) {
        long written = sink_write(&sink, (const char *)data + done, size - done);
        if (written != -EAGAIN)
            done += (size_t)TRY(written);
        else if (!wait_for_room(sink.fd, patience))
            return -ETIMEDOUT;
    }
    return 0;
}
