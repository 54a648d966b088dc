/* POST /execute: a cell's events, as lines of JSON in ASCII. */
#include "base/clock.h"
#include "base/scope.h"
#include "host/server/guest/contexts.h"
#include "host/server/guest/framing/guest_json.h"
#include "host/server/guest/handlers.h"
#include "host/server/guest/requests.h"
#include "host/server/guest/state.h"

#include <stdio.h>
#include <string.h>

/* Node.js gives up on a body that is silent for five minutes. Clients skip a line of an unknown type. */
#define QUIET_MOST (50 * SECOND)

struct execution {
    struct cell_listener listener;
    struct exchange *exchange;
    struct text_stream output, errors;
    nanoseconds last_sent; /* 0 until the reply has begun */
};

static int begin_reply(struct execution *execution)
{
    if (!execution->last_sent)
        TRY(exchange_begin(execution->exchange, 200, "application/x-ndjson", CHUNKED));
    execution->last_sent = monotonic_now();
    return 0;
}

static int send_bytes(struct execution *execution, const char *data, size_t size)
{
    TRY(begin_reply(execution));
    return data ? exchange_write(execution->exchange, data, size) : exchange_abort(execution->exchange);
}

static int send_text(struct execution *execution, const char *text)
{
    return send_bytes(execution, text, strlen(text));
}

static int send_output(struct execution *execution, const char *type, struct text_stream *stream,
                       const char *data, size_t size)
{
    enum { WRAPPING_BYTES = 96 };
    AUTO_FREE char *line = malloc(WRAPPING_BYTES + TEXT_STREAM_ROOM(size));
    if (!line)
        return send_bytes(execution, NULL, 0);
    char *text = line + sprintf(line, "{\"type\":\"%s\",\"timestamp\":%ld,\"text\":\"", type,
                                clock_read(CLOCK_REALTIME));
    size_t length = text_stream_quote(stream, data, size, text);
    return length ? send_bytes(execution, line, (size_t)(stpcpy(text + length, "\"}\n") - line)) : 0;
}

static int send_error(struct execution *execution, const char *name, const char *value)
{
    enum { WRAPPING_BYTES = 128 };
    AUTO_FREE char *line = malloc(WRAPPING_BYTES + TEXT_STREAM_ROOM(strlen(value)));
    if (!line)
        return send_bytes(execution, NULL, 0);
    char *end =
        line + sprintf(line, "{\"type\":\"error\",\"name\":\"%.32s\",\"traceback\":\"\",\"value\":\"", name);
    end += text_stream_quote(&(struct text_stream){0}, value, strlen(value), end);
    return send_bytes(execution, line, (size_t)(stpcpy(end, "\"}\n") - line));
}

/* The library has checked that it is a JSON object on one line, with members, none of which is "type". */
static int send_object(struct execution *execution, const char *opening, const char *object, size_t size)
{
    TRY(send_text(execution, opening));
    TRY(send_bytes(execution, object + 1, size - 1));
    return send_text(execution, "\n");
}

/* The guest's errors are in ASCII. The library's may quote the guest, and so be any bytes. */
static int send_cell_error(struct execution *execution, const char *object, size_t size)
{
    size_t plain = 0;
    while (plain < size && (uint8_t)object[plain] <= '~')
        plain++;
    if (plain == size)
        return send_object(execution, "{\"type\":\"error\",", object, size);
    AUTO_JSON error = cJSON_Parse(object);
    return send_error(execution, text_of(error, "name"), text_of(error, "value"));
}

static int send_notice(struct execution *execution, const char *opening, const char *notice)
{
    char line[sizeof((glovebox_error *)0)->message];
    snprintf(line, sizeof line, "glovebox: %s%.1900s\n", opening, notice);
    return send_output(execution, "stderr", &(struct text_stream){0}, line, strlen(line));
}

static int send_ending(struct execution *execution, const char *text)
{
    AUTO_JSON ending = cJSON_Parse(text);
    TRY(send_output(execution, "stdout", &execution->output, NULL, 0));
    TRY(send_output(execution, "stderr", &execution->errors, NULL, 0));
    const cJSON *notice, *notices = member_of(ending, "notices");
    cJSON_ArrayForEach(notice, notices) TRY(send_notice(execution, "", notice->valuestring));
    if (member_of(ending, "earlier_loss"))
        TRY(send_notice(execution, "the context started afresh: ", text_of(ending, "earlier_loss")));
    if (!strcmp(text_of(ending, "status"), "timeout"))
        TRY(send_error(execution, "TimeoutError", text_of(ending, "message")));
    char lines[128] = "";
    uint64_t count = count_of(ending, "execution_count");
    int used =
        count ? sprintf(lines, "{\"type\":\"number_of_executions\",\"execution_count\":%lu}\n", count) : 0;
    stpcpy(lines + used, "{\"type\":\"end_of_execution\"}\n");
    return send_text(execution, lines);
}

static int hear(struct cell_listener *listener, int event, const char *data, size_t size)
{
    struct execution *execution = CONTAINER_OF(listener, struct execution, listener);
    switch (event) {
    case GLOVEBOX_CELL_NOTHING:
        /* The client starts the cell's clock when the reply begins. */
        if (!execution->last_sent)
            return begin_reply(execution);
        return monotonic_now() - execution->last_sent < QUIET_MOST
                   ? 0
                   : send_text(execution, "{\"type\":\"keepalive\"}\n");
    case GLOVEBOX_CELL_STDOUT:
        return send_output(execution, "stdout", &execution->output, data, size);
    case GLOVEBOX_CELL_STDERR:
        return send_output(execution, "stderr", &execution->errors, data, size);
    case GLOVEBOX_CELL_RESULT:
        return send_object(execution, "{\"type\":\"result\",", data, size);
    case GLOVEBOX_CELL_ERROR:
        return send_cell_error(execution, data, size);
    case GLOVEBOX_CELL_ENDED:
        return send_ending(execution, data);
    default:
        send_error(execution, "MalformedMessage", "the cell called a host function, and was interrupted");
        return -1;
    }
}

static int run(struct exchange *exchange, struct sandbox *sandbox, const struct context *context,
               const glovebox_cell *cell)
{
    AUTO_LONG_CALL state = long_call_begin(exchange, sandbox);
    struct execution execution = {.listener.hear = hear, .exchange = exchange};
    if (!state || cell_run(exchange, sandbox, context, cell, &execution.listener) == 0)
        return 0;
    const struct failure *failure = &execution.listener.failure;
    if (failure->status && execution.last_sent)
        send_error(&execution, failure->status == 429 ? "ServerBusy" : "SandboxUnavailable",
                   failure->message);
    return failure->status ? fail_for(exchange, *failure) : -1;
}

static double in_seconds(nanoseconds limit)
{
    return limit == NEVER ? 0 : (double)limit / SECOND;
}

int execute_cell(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *request = exchange_read_json(exchange, LARGE_BODY_MAX);
    if (!request)
        return -1;
    const char *code = cJSON_GetStringValue(member_of(request, "code")), *id;
    if (!code)
        return exchange_fail(exchange, 400, "code must be a string");
    TRY(field_text(exchange, request, "context_id", &id));
    bool is_bash = TRY(field_is_bash(exchange, request)) || context_is_bash(id);
    CLEANUP(strings_free) struct strings variables = {0};
    TRY(field_variables(exchange, request, "env_vars", &variables));
    struct context context;
    TRY(context_find(exchange, sandbox, id[0] ? id : GLOVEBOX_DEFAULT_CONTEXT, &context));

    AUTO_FREE const char **environment = calloc(variables.count + 1, sizeof *environment);
    AUTO_FREE char *script = is_bash ? malloc(sizeof "%%bash\n" + strlen(code)) : NULL;
    if (!environment || (is_bash && !script))
        return fail_for(exchange, server_out_of_memory);
    for (size_t i = 0; i < variables.count; i++)
        environment[i] = variables.items[i];
    if (is_bash)
        stpcpy(stpcpy(script, "%%bash\n"), code);
    code = is_bash ? script : code;
    const struct command_limits *limits = sandbox_limits(sandbox);
    glovebox_cell cell = {.code = code,
                          .size = strlen(code),
                          .timeout = in_seconds(limits->timeout),
                          .cpu_time = in_seconds(limits->cpu_time),
                          .max_output = limits->max_output,
                          .environment = environment};
    return run(exchange, sandbox, &context, &cell);
}
