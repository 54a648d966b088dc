#include "host/server/guest/attachment.h"

#include "base/clock.h"
#include "base/scope.h"
#include "host/server/guest/failures.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>

enum { STREAMS_MAX = 16, RETRY_MILLISECONDS = 5, LINGER_MILLISECONDS = 100 };

/* For the sandbox to notice that a command's last client has let go. */
#define ATTACH_PATIENCE (2 * SECOND)

struct attachment {
    struct list link; /* under the state's lock, as `users` is */
    size_t users;
    struct command_name name; /* only `input_closed` changes, and that under `lock` */
    atomic_bool over;         /* nobody else may join */

    pthread_mutex_t lock; /* for the rest */
    glovebox_command *command;
    struct list followers;
    uint64_t events;
    int event;
    char *data;
    size_t size;
};

static void ring_others(struct follower *follower)
{
    LIST_FOR_EACH(other, &follower->attachment->followers, struct follower, link)
        if (other != follower)
            eventfd_write(other->bell, 1);
}

static size_t count_streams(const struct attachment *attachment)
{
    size_t count = 0;
    LIST_FOR_EACH(follower, &attachment->followers, struct follower, link)
        count += follower->streams;
    return count;
}

static void put(struct follower *follower)
{
    struct attachment *attachment = TAKE(follower->attachment);
    HOLD(&follower->state->lock);
    if (--attachment->users)
        return;
    list_remove(&attachment->link);
    pthread_mutex_destroy(&attachment->lock);
    free(attachment->data);
    free(attachment);
}

/* With the attachment's lock, unless it is new. */
static int enrol(struct follower *follower)
{
    follower->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (follower->bell < 0)
        return exchange_fail(follower->exchange, 503, "the server is out of descriptors");
    follower->name = follower->attachment->name;
    follower->seen = follower->attachment->events;
    list_append(&follower->attachment->followers, &follower->link);
    return 0;
}

int follower_adopt(struct follower *follower, glovebox_command *command, struct command_name name)
{
    struct attachment *attachment = follower->attachment = calloc(1, sizeof *attachment);
    if (attachment)
        attachment->name = name;
    if (!attachment || enrol(follower) < 0) {
        glovebox_command_free(command);
        free(TAKE(follower->attachment));
        return fail_for(follower->exchange, server_out_of_memory);
    }
    attachment->users = 1;
    attachment->command = command;
    pthread_mutex_init(&attachment->lock, NULL);
    pthread_mutex_lock(&follower->state->lock);
    list_append(&follower->state->attachments, &attachment->link);
    pthread_mutex_unlock(&follower->state->lock);
    return check_running(follower->exchange, follower->sandbox);
}

static bool get(struct follower *follower, int pid)
{
    HOLD(&follower->state->lock);
    LIST_FOR_EACH(attachment, &follower->state->attachments, struct attachment, link)
        if (attachment->name.pid == pid && !attachment->over)
            follower->attachment = attachment;
    return follower->attachment && ++follower->attachment->users;
}

static int enrol_unless_over(struct follower *follower)
{
    HOLD(&follower->attachment->lock);
    if (follower->attachment->over)
        return 0;
    if (follower->streams && count_streams(follower->attachment) >= STREAMS_MAX)
        return exchange_fail(follower->exchange, 429, "the process already has %d streams", STREAMS_MAX);
    return enrol(follower) ?: 1;
}

/* These two give 1 if it has joined, and 0 if it may try again. */
static int join_others(struct follower *follower, int pid)
{
    if (!get(follower, pid))
        return 0;
    int result = enrol_unless_over(follower);
    if (result <= 0)
        put(follower);
    return result;
}

static int attach(struct follower *follower, struct command_name name)
{
    glovebox_command *command;
    glovebox_error error;
    int result = glovebox_command_attach(sandbox_id(follower->sandbox), name.id, NULL, 0, &command, &error);
    if (result == GLOVEBOX_BUSY || result == GLOVEBOX_NOT_FOUND)
        return 0;
    if (result < 0)
        return fail_in(follower->exchange, follower->sandbox, &error);
    glovebox_command_next(command, 0, NULL, NULL);
    return follower_adopt(follower, command, name) ?: 1;
}

/* The sandbox gives a command to one client at a time, which settles a race between two requests. */
int follower_join(struct follower *follower, struct selector selector)
{
    if (!selector.tag[0] && TRY(join_others(follower, selector.pid)))
        return 0;
    for (nanoseconds deadline = deadline_after(ATTACH_PATIENCE); monotonic_now() < deadline;) {
        struct command_name name;
        TRY(command_find(follower->exchange, follower->sandbox, selector, follower->streams, &name));
        if (TRY(join_others(follower, name.pid)) || TRY(attach(follower, name)))
            return 0;
        TRY(await_readable(follower->exchange, -1, RETRY_MILLISECONDS));
    }
    return exchange_fail(follower->exchange, 429,
                         "another client has the process, or the sandbox has too many");
}

static bool all_have_seen(const struct attachment *attachment)
{
    LIST_FOR_EACH(follower, &attachment->followers, struct follower, link)
        if (follower->seen != attachment->events)
            return false;
    return true;
}

static char *copy_of(const void *data, size_t size)
{
    char *copy = data ? malloc(size + 1) : NULL;
    return copy ? memcpy(copy, data, size) : NULL;
}

static void fetch(struct attachment *attachment)
{
    const void *data;
    size_t size;
    int event = glovebox_command_next(attachment->command, 0, &data, &size);
    if (event == GLOVEBOX_NOTHING)
        return;
    free(attachment->data);
    attachment->data = copy_of(data, size);
    attachment->size = size;
    attachment->event = event;
    attachment->events++;
    attachment->over = event >= GLOVEBOX_ENDED;
}

struct news follower_next(struct follower *follower)
{
    struct attachment *attachment = follower->attachment;
    HOLD(&attachment->lock);
    eventfd_read(follower->bell, &(eventfd_t){0});
    bool may_fetch = all_have_seen(attachment);
    if (may_fetch && !attachment->over)
        fetch(attachment);
    if (follower->seen == attachment->events && !attachment->over)
        return (struct news){
            .wait = {{follower->bell, POLLIN, 0},
                     {may_fetch ? glovebox_command_fd(attachment->command) : -1, POLLIN, 0}}};
    follower->seen = attachment->events;
    ring_others(follower);
    char *data = follower->streams ? copy_of(attachment->data, attachment->size) : NULL;
    return (struct news){attachment->event, data, attachment->size, {{.fd = -1}, {.fd = -1}}};
}

const glovebox_command *follower_outcome(const struct follower *follower)
{
    return follower->attachment->command;
}

struct handle_lock follower_lock(struct follower *follower)
{
    return (struct handle_lock){lock_take(&follower->attachment->lock), follower->attachment->command};
}

void follower_unlock(struct handle_lock *lock)
{
    lock_release(&lock->mutex);
}

void follower_close_input(struct follower *follower)
{
    AUTO_HANDLE handle = follower_lock(follower);
    if (!follower->attachment->name.input_closed)
        glovebox_command_close_input(handle.command);
    follower->attachment->name.input_closed = true;
}

bool follower_input_is_settled(struct follower *follower)
{
    AUTO_HANDLE handle = follower_lock(follower);
    return !glovebox_command_holds_input(handle.command) || count_streams(follower->attachment);
}

static bool another_will_stay(const struct follower *follower)
{
    LIST_FOR_EACH(other, &follower->attachment->followers, struct follower, link)
        if (other != follower && (other->streams || other->lingers))
            return true;
    return false;
}

static bool try_to_leave(struct follower *follower, bool must)
{
    struct attachment *attachment = follower->attachment;
    HOLD(&attachment->lock);
    follower->streams = false;
    follower->lingers = true;
    if (!must && glovebox_command_holds_input(attachment->command) && !another_will_stay(follower))
        return false;
    ring_others(follower);
    list_remove(&follower->link);
    close(follower->bell);
    if (list_empty(&attachment->followers)) {
        attachment->over = true;
        glovebox_command_free(TAKE(attachment->command));
    }
    return true;
}

void follower_leave(struct follower *follower)
{
    if (!follower->attachment)
        return;
    while (!try_to_leave(follower, exchange_is_stopping(follower->exchange))) {
        struct news news = follower_next(follower);
        free(news.data);
        if (!news.event)
            poll(news.wait, COUNT_OF(news.wait), LINGER_MILLISECONDS);
    }
    put(follower);
}
