#include "host/server/guest/rpc.h"

#include "base/scope.h"
#include "host/server/guest/requests.h"
#include "host/text/units.h"

#include <stdio.h>
#include <string.h>

#define PLAIN_TYPE "application/json"
#define STREAM_TYPE "application/connect+json"
#define QUIET_MOST (50 * SECOND)
#define CLIENT_QUIET_MOST (QUIET_MOST + 10 * SECOND)

static const char *code_of(int status)
{
    static const struct {
        int status;
        const char *code;
    } codes[] = {{400, "invalid_argument"},   {403, "permission_denied"},  {404, "not_found"},
                 {409, "already_exists"},     {413, "resource_exhausted"}, {415, "invalid_argument"},
                 {429, "resource_exhausted"}, {501, "unimplemented"},      {502, "unavailable"},
                 {503, "unavailable"},        {504, "deadline_exceeded"},  {507, "resource_exhausted"}};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].status == status)
            return codes[i].code;
    return "internal";
}

static cJSON *describe_error(int status, const char *message)
{
    AUTO_JSON error = cJSON_CreateObject();
    return json_add_text(error, "code", code_of(status)) && json_add_text(error, "message", message)
               ? TAKE(error)
               : NULL;
}

void rpc_error_form(struct exchange *exchange, int status, const char *message)
{
    exchange_reply_json(exchange, status, describe_error(status, message));
}

/* NULL if `message` is, or memory is short. */
static char *wrap(enum envelope_flag flag, const char *message, size_t *size)
{
    size_t length = message ? strlen(message) : 0;
    *size = ENVELOPE_HEAD_BYTES + length;
    char *envelope = message ? malloc(*size + 1) : NULL;
    if (envelope) {
        envelope_write_head(envelope, flag, (uint32_t)length);
        memcpy(envelope + ENVELOPE_HEAD_BYTES, message, length + 1);
    }
    return envelope;
}

static char *print_last_message(int status, const char *message)
{
    AUTO_JSON error = describe_error(status, message);
    AUTO_FREE char *text = cJSON_PrintUnformatted(error);
    char *last;
    return text && asprintf(&last, "{\"error\":%s}", text) >= 0 ? last : NULL;
}

static void stream_error_form(struct exchange *exchange, int status, const char *message)
{
    size_t size;
    AUTO_FREE char *last = print_last_message(status, message);
    AUTO_FREE char *envelope = wrap(ENVELOPE_LAST, last, &size);
    if (envelope)
        exchange_reply(exchange, 200, STREAM_TYPE, envelope, size);
}

static int check_type(struct exchange *exchange, const char *type)
{
    exchange_set_error_form(exchange, rpc_error_form);
    const char *encoding = exchange_header(exchange, "Content-Encoding");
    if (encoding && strcasecmp(encoding, "identity") != 0)
        return exchange_fail(exchange, 415, "a compressed call is not supported");
    return has_content_type(exchange, type)
               ? 0
               : exchange_fail(exchange, 415, "the Content-Type must be %s", type);
}

const cJSON *rpc_read(struct exchange *exchange, struct sandbox *sandbox, size_t most)
{
    const cJSON *request = check_type(exchange, PLAIN_TYPE) < 0 ? NULL : exchange_read_json(exchange, most);
    return !request || check_user(exchange) < 0 || check_running(exchange, sandbox) < 0 ? NULL : request;
}

int rpc_reply_empty(struct exchange *exchange)
{
    return exchange_reply(exchange, 200, PLAIN_TYPE, "{}", 2);
}

static int refuse_framing(struct exchange *exchange, const char *opening, const char *fault)
{
    exchange_set_error_form(exchange, rpc_error_form);
    return exchange_fail(exchange, 400, "%s%s", opening, fault);
}

int rpc_read_stream(struct exchange *exchange, int (*take)(void *state, const cJSON *message), void *state)
{
    static const char reply[] = "\0\0\0\0\2{}\2\0\0\0\2{}";
    TRY(check_type(exchange, STREAM_TYPE));
    exchange_set_error_form(exchange, stream_error_form);
    CLEANUP(envelope_reader_free) struct envelope_reader reader = {.most = BODY_MAX};
    const char *data, *reason;
    for (size_t size; (size = (size_t)TRY(exchange_read(exchange, (const void **)&data)));) {
        while (envelope_read(&reader, &data, &size)) {
            AUTO_JSON message = parse_json_object(reader.message, reader.size, &reason);
            TRY(message ? take(state, message) : refuse_framing(exchange, "a message ", reason));
        }
        if (reader.fault)
            return refuse_framing(exchange, "", reader.fault);
        if (!reader.taken)
            exchange_allow_silence(exchange, CLIENT_QUIET_MOST);
    }
    return reader.taken ? refuse_framing(exchange, "", "the stream ends inside a message")
                        : exchange_reply(exchange, 200, STREAM_TYPE, reply, sizeof reply - 1);
}

/* NEVER for none or 0. */
static nanoseconds time_in_header(struct exchange *exchange, const char *name, nanoseconds unit)
{
    const char *text = exchange_header(exchange, name);
    uint64_t count = 0;
    if (text && !parse_count(text, &count))
        return exchange_fail(exchange, 400, "%s must be a whole number", name);
    return count && count < (uint64_t)(NEVER / unit) ? (nanoseconds)count * unit : NEVER;
}

int rpc_stream_open(struct rpc_stream *stream, struct exchange *exchange, struct sandbox *sandbox,
                    const char *keepalive)
{
    *stream = (struct rpc_stream){.exchange = exchange, .keepalive = keepalive};
    TRY(check_type(exchange, STREAM_TYPE));
    size_t size;
    const char *body = exchange_read_all(exchange, BODY_MAX, &size), *reason;
    if (!body)
        return -1;
    if ((reason = envelope_check(body, size)))
        return exchange_fail(exchange, 400, "%s", reason);
    stream->request = parse_json_object(body + ENVELOPE_HEAD_BYTES, size - ENVELOPE_HEAD_BYTES, &reason);
    if (!stream->request)
        return exchange_fail(exchange, 400, "the message %s", reason);
    stream->timeout = time_in_header(exchange, "Connect-Timeout-Ms", MILLISECOND);
    nanoseconds interval = time_in_header(exchange, "Keepalive-Ping-Interval", SECOND);
    if (stream->timeout < 0 || interval < 0)
        return -1;
    stream->deadline = deadline_after(stream->timeout);
    stream->quiet_most = MIN(interval, QUIET_MOST);
    exchange_set_error_form(exchange, stream_error_form);
    return check_user(exchange) ?: check_running(exchange, sandbox);
}

void rpc_stream_close(struct rpc_stream *stream)
{
    cJSON_Delete(stream->request);
}

static int send_envelope(struct rpc_stream *stream, enum envelope_flag flag, const char *message)
{
    if (!stream->begun)
        TRY(exchange_begin(stream->exchange, 200, STREAM_TYPE, CHUNKED));
    stream->begun = true;
    stream->last_sent = monotonic_now();
    size_t size;
    AUTO_FREE char *envelope = wrap(flag, message, &size);
    return envelope ? exchange_write(stream->exchange, envelope, size) : exchange_abort(stream->exchange);
}

int rpc_send(struct rpc_stream *stream, const char *message)
{
    return send_envelope(stream, ENVELOPE_MESSAGE, message);
}

int rpc_send_json(struct rpc_stream *stream, cJSON *message)
{
    AUTO_FREE char *text = cJSON_PrintUnformatted(message);
    cJSON_Delete(message);
    return rpc_send(stream, text);
}

int rpc_finish(struct rpc_stream *stream)
{
    return send_envelope(stream, ENVELOPE_LAST, "{}");
}

int rpc_fail(struct rpc_stream *stream, struct failure failure)
{
    if (stream->begun) {
        AUTO_FREE char *last = print_last_message(failure.status, failure.message);
        send_envelope(stream, ENVELOPE_LAST, last);
    }
    return fail_for(stream->exchange, failure);
}

int rpc_wait(struct rpc_stream *stream, struct pollfd *fds, size_t count, bool idle)
{
    nanoseconds now = monotonic_now(), ping = stream->last_sent + stream->quiet_most;
    if (now >= stream->deadline)
        return rpc_fail(stream, (struct failure){504, "the call's time is up"});
    if (now >= ping)
        return rpc_send(stream, stream->keepalive);
    int milliseconds = idle ? (int)((MIN(ping, stream->deadline) - now) / MILLISECOND) + 1 : 0;
    enum wait_result result = exchange_poll(stream->exchange, fds, count, milliseconds);
    if (result == WAIT_STOPPING)
        return rpc_fail(stream, server_stopping);
    return result == WAIT_HUNG_UP ? -1 : 0;
}
