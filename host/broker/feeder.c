#include "host/broker/feeder.h"

#include "base/scope.h"
#include "host/text/path.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

/* After this many, the loop gets a turn. */
enum { MESSAGES_PER_TURN = 16 };

static int fill_command(struct feeder *feeder)
{
    const struct job *job = feeder->job;
    const struct strings *lists[] = {&job->arguments, &job->environment, &job->exposed, &job->folder};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            feeder->strings_size += strlen(lists[list]->items[i]) + 1;
    char *end = feeder->strings = malloc(feeder->strings_size + 1);
    if (!end)
        return OUT_OF_MEMORY(feeder->problem);
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            end = stpcpy(end, lists[list]->items[i]) + 1;

    struct command_body body = {.argument_count = (uint32_t)job->arguments.count,
                                .environment_count = (uint32_t)job->environment.count,
                                .exposed_count = (uint32_t)job->exposed.count,
                                .folder_count = (uint32_t)job->folder.count};
    control_fill(&feeder->message,
                 (struct control_header){.kind = CONTROL_COMMAND, .size = feeder->strings_size}, &body,
                 sizeof body);
    return 0;
}

static int fill_strings(struct feeder *feeder)
{
    size_t size = MIN(feeder->strings_size - feeder->strings_sent, CONTROL_BODY_MAX);
    control_fill(&feeder->message, (struct control_header){.kind = CONTROL_DATA},
                 feeder->strings + feeder->strings_sent, size);
    feeder->strings_sent += size;
    return 0;
}

static int cannot_read(struct feeder *feeder)
{
    const char *source = feeder->job->inputs.items[feeder->next_input - 1].source;
    return PROBLEM(feeder->problem, "cannot read %s: %s", source ? source : "standard input",
                   strerror(errno));
}

static int fill_entry(struct feeder *feeder)
{
    const struct job_input *input = &feeder->job->inputs.items[feeder->next_input++];
    struct control_message *message = &feeder->message;
    control_fill(message, (struct control_header){.kind = input->kind, .detail = input->mode}, input->name,
                 strlen(input->name));
    if (input->kind == CONTROL_LINK) {
        struct path target = path_link_target(input->source);
        char *end = message->body + message->body_size;
        *end++ = '\0';
        message->body_size = (size_t)(stpcpy(end, target.text) - message->body);
        return target.text[0] ? 0 : cannot_read(feeder);
    }
    if (input->kind != CONTROL_FILE)
        return 0;
    int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (input->named ? 0 : O_NOFOLLOW);
    feeder->source.fd =
        input->source ? open(input->source, flags) : fcntl(feeder->caller_stdin, F_DUPFD_CLOEXEC, 0);
    return feeder->source.fd < 0 ? cannot_read(feeder) : 0;
}

static void close_source(struct feeder *feeder)
{
    scope_close(&feeder->source.fd);
    feeder->source.fd = -1;
}

/* 1 if there is a message, 0 at the end of the file, or -EAGAIN. */
static int fill_contents(struct feeder *feeder)
{
    /* A FIFO that no writer has opened yet would read as empty. */
    struct pollfd readable = {.fd = feeder->source.fd, .events = POLLIN};
    if (poll(&readable, 1, 0) <= 0)
        return -EAGAIN;
    long size = read(feeder->source.fd, feeder->message.body, CONTROL_BODY_MAX);
    if (size < 0)
        return errno == EAGAIN ? -EAGAIN : cannot_read(feeder);
    if (size == 0)
        close_source(feeder);
    feeder->message.header = (struct control_header){.kind = CONTROL_DATA};
    feeder->message.body_size = (size_t)size;
    return size > 0;
}

static int fill_next(struct feeder *feeder)
{
    if (!feeder->strings)
        return fill_command(feeder);
    if (feeder->strings_sent < feeder->strings_size)
        return fill_strings(feeder);
    if (feeder->source.fd >= 0 && TRY(fill_contents(feeder)))
        return 0;
    if (feeder->next_input < feeder->job->inputs.count)
        return fill_entry(feeder);
    control_fill(&feeder->message, (struct control_header){.kind = CONTROL_DONE}, NULL, 0);
    return 0;
}

static int send_next(struct feeder *feeder)
{
    if (!feeder->message_due)
        TRY(fill_next(feeder));
    feeder->message_due = true;
    TRY(control_send(feeder->channel.fd, &feeder->message, MSG_DONTWAIT));
    feeder->message_due = false;
    return feeder->message.header.kind == CONTROL_DONE;
}

static void pump(struct feeder *feeder)
{
    int result = 0;
    for (int count = 0; count < MESSAGES_PER_TURN && result == 0; count++)
        result = send_next(feeder);
    bool needs_source = result == -EAGAIN && !feeder->message_due;
    feeder->source.events = needs_source ? POLLIN : 0;
    feeder->channel.events = needs_source ? 0 : POLLOUT;
    if (result != 0 && result != -EAGAIN)
        feeder_finish(feeder);
}

static void channel_ready(struct watch *watch, short events)
{
    pump(CONTAINER_OF(watch, struct feeder, channel));
}

static void source_ready(struct watch *watch, short events)
{
    pump(CONTAINER_OF(watch, struct feeder, source));
}

void feeder_start(struct feeder *feeder, struct loop *loop, int channel, const struct job *job,
                  int caller_stdin, struct problem *problem)
{
    feeder->job = job;
    feeder->problem = problem;
    feeder->loop = loop;
    feeder->caller_stdin = caller_stdin;
    feeder->channel = (struct watch){channel, POLLOUT, channel_ready};
    feeder->source = (struct watch){-1, 0, source_ready};
    loop_watch(loop, &feeder->channel);
    loop_watch(loop, &feeder->source);
    if (job->attaches)
        feeder_finish(feeder);
    else
        pump(feeder);
}

void feeder_finish(struct feeder *feeder)
{
    feeder->finished = true;
    loop_unwatch(feeder->loop, &feeder->channel);
    loop_unwatch(feeder->loop, &feeder->source);
    close_source(feeder);
    free(TAKE(feeder->strings));
}
