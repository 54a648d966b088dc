#include "base/channel.h"
#include "sentry/session/originals.h"
#include "sentry/session/state.h"
#include "sentry/session/streams.h"

#include <stdlib.h>
#include <string.h>

#define TRACE_DELAY (20 * MILLISECOND)

static int never_block(struct caller *caller, nanoseconds deadline)
{
    return -EINTR;
}

static int never_yield(struct caller *caller)
{
    return 0;
}

static void ignore_signal(struct caller *caller, int number)
{
}

static const struct caller_ops caller_ops = {
    .block = never_block, .yield = never_yield, .signal = ignore_signal};

int session_send(struct session *session, struct control_header header, const void *body, size_t size)
{
    control_fill(&session->message, header, body, size);
    return control_send(CHANNEL_CONTROL, &session->message, 0);
}

static int receive_strings(struct session *session, size_t size)
{
    struct control_message *message = &session->message;
    session->strings = calloc(1, size + 1);
    if (!session->strings)
        return -ENOMEM;
    for (size_t done = 0; done < size; done += message->body_size) {
        TRY(control_receive(CHANNEL_CONTROL, message, 0));
        if (message->header.kind != CONTROL_DATA || message->body_size > size - done)
            return -EPROTO;
        memcpy(session->strings + done, message->body, message->body_size);
    }
    return 0;
}

static int split_strings(struct session *session, const struct command_body *body, size_t size)
{
    struct config *config = &session->kernel->config;
    char ***lists[] = {&config->arguments, &config->environment, &config->exposed};
    size_t counts[] = {body->argument_count, body->environment_count, body->exposed_count};
    char **slot = calloc(counts[0] + counts[1] + counts[2] + COUNT_OF(lists), sizeof *slot);
    if (!slot)
        return -ENOMEM;
    session->string_lists = slot;

    size_t offset = 0;
    for (size_t list = 0; list < COUNT_OF(lists); list++, slot++) {
        *lists[list] = slot;
        for (size_t i = 0; i < counts[list]; i++) {
            if (offset >= size)
                return -EPROTO;
            *slot++ = session->strings + offset;
            offset += strlen(session->strings + offset) + 1;
        }
    }
    return 0;
}

static int receive_body(struct session *session, enum control_kind kind, void *body, size_t size)
{
    struct control_message *message = &session->message;
    TRY(control_receive(CHANNEL_CONTROL, message, 0));
    if (message->header.kind != kind || message->body_size != size)
        return -EPROTO;
    memcpy(body, message->body, size);
    return 0;
}

static int receive_config(struct session *session)
{
    struct config_body body;
    TRY(receive_body(session, CONTROL_CONFIG, &body, sizeof body));
    session->kernel->config = (struct config){.limits = body.limits,
                                              .platform = body.platform,
                                              .console = body.console,
                                              .trace = body.trace,
                                              .summary = body.summary,
                                              .collect = body.collect};
    return 0;
}

static int receive_command(struct session *session)
{
    struct command_body body;
    TRY(receive_body(session, CONTROL_COMMAND, &body, sizeof body));
    size_t size = session->message.header.size;
    TRY(receive_strings(session, size));
    return split_strings(session, &body, size);
}

static void flush_trace(struct session *session)
{
    timer_stop(&session->kernel->loop, &session->trace_timer);
    if (session->trace.body_size)
        control_send(CHANNEL_CONTROL, &session->trace, 0);
    session->trace.body_size = 0;
}

static void trace_due(struct timer *timer)
{
    flush_trace(CONTAINER_OF(timer, struct session, trace_timer));
}

static void append_trace(struct session *session, const char *text, size_t length)
{
    struct control_message *trace = &session->trace;
    while (length) {
        if (length > CONTROL_BODY_MAX - trace->body_size)
            flush_trace(session);
        size_t part = MIN(length, CONTROL_BODY_MAX);
        memcpy(trace->body + trace->body_size, text, part);
        trace->body_size += part;
        text += part;
        length -= part;
    }
}

void session_trace(struct kernel *kernel, const char *line, size_t length)
{
    struct session *session = kernel->session;
    append_trace(session, line, length);
    if (!length || line[length - 1] != '\n')
        append_trace(session, "\n", 1);
    if (timer_deadline(&session->trace_timer) == NEVER)
        timer_start(&kernel->loop, &session->trace_timer, deadline_after(TRACE_DELAY));
}

void session_note_denied(struct kernel *kernel, const char *kind, const char *target)
{
    if (kernel->session)
        tally_add(&kernel->session->notes[NOTE_DENIED], kind, target, 1);
}

void session_note_unsupported(struct kernel *kernel, const char *syscall)
{
    if (kernel->session)
        tally_add(&kernel->session->notes[NOTE_UNSUPPORTED], syscall, "", 1);
}

struct call_totals *session_call_totals(struct kernel *kernel, long number)
{
    _Static_assert(CALL_ROWS == SYSCALL_LIMIT + 1, "a row for each number");
    return &kernel->session->calls[MIN((unsigned long)number, SYSCALL_LIMIT)];
}

int session_open(struct kernel *kernel)
{
    struct session *session = calloc(1, sizeof *session);
    if (!session)
        return -ENOMEM;
    session->kernel = kernel;
    session->caller = (struct caller){
        .ops = &caller_ops, .uid = GUEST_UID, .gid = GUEST_GID, .file_size_limit = UINT64_MAX};
    session->trace.header.kind = CONTROL_TRACE;
    session->trace_timer.expired = trace_due;
    kernel->session = session;
    return receive_config(session);
}

int session_prepare(struct kernel *kernel, struct file *streams[3])
{
    struct session *session = kernel->session;
    int result = receive_command(session);
    if (result < 0) {
        kernel_fail(kernel, STATUS_FAILED, "cannot receive the command: %s", strerrordesc_np(-result));
        return result;
    }
    TRY(session_receive_inputs(session));
    session->streams = streams_create(kernel, CHANNEL_STREAMS, streams);
    if (session->streams)
        return 0;
    kernel_fail(kernel, STATUS_FAILED, "no memory for the standard streams");
    return -ENOMEM;
}

static void send_notes(struct session *session)
{
    for (uint32_t list = 0; list < NOTE_LISTS; list++) {
        const struct tally *tally = &session->notes[list];
        for (size_t i = 0; i < tally->size; i++)
            session_send(session, (struct control_header){.kind = CONTROL_NOTE, .detail = list},
                         &tally->entries[i], sizeof tally->entries[i]);
    }
}

static void send_summary(struct session *session)
{
    for (size_t i = 0; i < CALL_ROWS; i++)
        if (session->calls[i].count)
            session_send(session, (struct control_header){.kind = CONTROL_CALLS}, &session->calls[i],
                         sizeof session->calls[i]);
}

void session_close(struct kernel *kernel)
{
    struct session *session = kernel->session;
    if (session->streams)
        streams_flush(session->streams);
    flush_trace(session);
    send_notes(session);
    if (kernel->config.summary)
        send_summary(session);
    session_send(session, (struct control_header){.kind = CONTROL_OUTCOME}, &kernel->outcome,
                 sizeof kernel->outcome);
    int result = session->context && kernel->config.collect ? session_send_outputs(session) : 0;
    session_send(session,
                 (struct control_header){
                     .kind = CONTROL_DONE, .detail = (uint32_t)-result, .size = kernel->stacks[0] != NULL},
                 NULL, 0);
}

void session_abort(struct kernel *kernel)
{
    session_send(kernel->session, (struct control_header){.kind = CONTROL_OUTCOME}, &kernel->outcome,
                 sizeof kernel->outcome);
    session_send(kernel->session, (struct control_header){.kind = CONTROL_DONE}, NULL, 0);
}

void session_destroy(struct kernel *kernel)
{
    struct session *session = TAKE(kernel->session);
    if (!session)
        return;
    timer_stop(&kernel->loop, &session->trace_timer);
    if (session->streams)
        streams_destroy(session->streams);
    if (session->context)
        fs_context_put(session->context);
    originals_clear(session);
    free(session->strings);
    free(session->string_lists);
    free(session);
}
