#include "host/mcp/output.h"

#include "host/cli/messages.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void send_line(char *line)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    for (size_t at = 0, size = strlen(line); at < size;) {
        ssize_t written = write(STDOUT_FILENO, line + at, size - at);
        if (written >= 0) {
            at += (size_t)written;
        } else if (errno == EAGAIN || errno == EINTR) {
            poll(&(struct pollfd){STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else {
            say("cannot write standard output: %s", strerror(errno));
            _exit(STATUS_FAILED);
        }
    }
    pthread_mutex_unlock(&turn);
    free(line);
}
