#include "host/server/log_queue.h"

#include "base/clock.h"
#include "base/list.h"
#include "host/server/lock.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct line {
    struct list link;
    size_t size;
    char text[];
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t added, emptied;
    struct list lines; /* the first stays while it is written */
    size_t bytes;
    unsigned long dropped;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER,
           .added = PTHREAD_COND_INITIALIZER,
           .emptied = PTHREAD_COND_INITIALIZER};

void log_queue_add(const char *text)
{
    size_t size = strlen(text);
    HOLD(&queue.lock);
    struct line *line = queue.bytes + size <= MIB ? calloc(1, sizeof *line + size + 1) : NULL;
    if (!line) {
        queue.dropped++;
        return;
    }
    line->size = size;
    memcpy(line->text, text, size + 1);
    list_append(&queue.lines, &line->link);
    queue.bytes += size;
    pthread_cond_signal(&queue.added);
}

static struct line *await_line(void)
{
    HOLD(&queue.lock);
    while (list_empty(&queue.lines))
        pthread_cond_wait(&queue.added, &queue.lock);
    return LIST_FIRST_OF(&queue.lines, struct line, link);
}

static bool write_line(const struct line *line)
{
    for (size_t at = 0; at < line->size;) {
        ssize_t written = write(STDERR_FILENO, line->text + at, line->size - at);
        if (written >= 0)
            at += (size_t)written;
        else if (errno == EAGAIN || errno == EINTR)
            poll(&(struct pollfd){STDERR_FILENO, .events = POLLOUT}, 1, -1);
        else
            return false;
    }
    return true;
}

static void *write_lines(void *unused)
{
    for (;;) {
        struct line *line = await_line();
        bool written = write_line(line);
        HOLD(&queue.lock);
        queue.dropped += !written;
        queue.bytes -= line->size;
        list_remove(&line->link);
        free(line);
        if (!queue.bytes)
            pthread_cond_broadcast(&queue.emptied);
    }
    return NULL;
}

int log_queue_start(void)
{
    pthread_t writer;
    return pthread_create(&writer, NULL, write_lines, NULL) ?: pthread_detach(writer);
}

void log_queue_flush(void)
{
    struct timespec deadline = to_timespec(deadline_after(SECOND));
    HOLD(&queue.lock);
    while (queue.bytes && !pthread_cond_clockwait(&queue.emptied, &queue.lock, CLOCK_MONOTONIC, &deadline))
        continue;
}

unsigned long log_queue_dropped(void)
{
    HOLD(&queue.lock);
    return queue.dropped;
}
