/* What a handler tells the client. */
#include "base/scope.h"
#include "host/server/exchange_state.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define RETRY_SECONDS "1"

void exchange_add_header(struct exchange *exchange, const char *name, const char *value)
{
    AUTO_FREE char *safe = calloc(strlen(value) + 1, 3);
    char *end = safe;
    for (const unsigned char *byte = (const unsigned char *)value; safe && *byte; byte++)
        end += sprintf(end, *byte >= ' ' && *byte <= '~' ? "%c" : "%%%02X", *byte);
    struct strings *headers = &exchange->headers;
    if (safe && !strings_add(headers, "%s", name) && strings_add(headers, "%s", safe) < 0)
        strings_remove(headers, headers->count - 1);
}

/* Takes `body`. */
static int set_reply(struct exchange *exchange, int status, const char *type, char *body, size_t size)
{
    AUTO_FREE char *owned = body;
    if (exchange->status)
        return -1;
    exchange->status = body ? status : 500;
    exchange->type = body ? type : NULL;
    exchange->reply_size = body ? size : 0;
    exchange->reply = TAKE(owned);
    exchange->server->reply_bytes += exchange->reply_size;
    if (status == 429 || status == 503)
        exchange_add_header(exchange, "Retry-After", RETRY_SECONDS);
    return body ? 0 : -1;
}

int exchange_reply(struct exchange *exchange, int status, const char *type, const void *data, size_t size)
{
    char *copy = malloc(size + 1);
    if (copy && size)
        memcpy(copy, data, size);
    return set_reply(exchange, status, type, copy, size);
}

int exchange_reply_json(struct exchange *exchange, int status, cJSON *json)
{
    char *line = json ? json_print_line(json) : NULL;
    cJSON_Delete(json);
    return set_reply(exchange, status, "application/json", line, line ? strlen(line) : 0);
}

static void plain_error(struct exchange *exchange, int status, const char *message)
{
    cJSON *json = cJSON_CreateObject();
    json_add_count(json, "code", (uint64_t)status);
    json_add_text(json, "message", message);
    exchange_reply_json(exchange, status, json);
}

void exchange_set_error_form(struct exchange *exchange, error_form *reply)
{
    exchange->error_form = reply;
}

int exchange_fail(struct exchange *exchange, int status, const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!exchange->failure)
        exchange->failure = strdup(message);
    if (!exchange->status)
        (exchange->error_form ? exchange->error_form : plain_error)(exchange, status, message);
    return -1;
}

int status_of_code(int code)
{
    static const int statuses[] = {[-GLOVEBOX_INVALID] = 400,
                                   [-GLOVEBOX_NOT_FOUND] = 404,
                                   [-GLOVEBOX_EXISTS] = 409,
                                   [-GLOVEBOX_BUSY] = 429,
                                   [-GLOVEBOX_PAUSED] = 409};
    size_t index = (size_t)-code;
    return index < COUNT_OF(statuses) && statuses[index] ? statuses[index] : 500;
}

int exchange_fail_with(struct exchange *exchange, const glovebox_error *error)
{
    return exchange_fail(exchange, status_of_code(error->code), "%s", error->message);
}

int exchange_begin(struct exchange *exchange, int status, const char *type, uint64_t size)
{
    /* libmicrohttpd takes a reply only once it has delivered the whole body. */
    const void *data;
    for (uint64_t start = exchange->received; TRY(exchange_read(exchange, &data));)
        if (exchange->received - start > BODY_MAX)
            return exchange_fail(exchange, 413, "the body has more than the request needs");
    exchange->status = status;
    exchange->type = type;
    exchange->reply_size = size;
    exchange->piece_size = 0;
    if (size)
        exchange_yield(exchange, FIBER_REPLYING);
    return exchange->gone ? -1 : 0;
}

int exchange_write(struct exchange *exchange, const void *data, size_t size)
{
    if (!exchange->status || exchange->reply || exchange->aborted ||
        size > exchange->reply_size - exchange->sent)
        return -1;
    exchange->piece = data;
    exchange->piece_size = size;
    if (size && !exchange->gone)
        exchange_yield(exchange, FIBER_WRITING);
    return exchange->piece_size ? -1 : 0;
}

int exchange_abort(struct exchange *exchange)
{
    exchange->aborted = true;
    return -1;
}
