/* The calls that tell a running command something: bytes, the end of them, or its terminal's size. */
#include "host/server/guest/input.h"

#include "base/scope.h"
#include "host/server/guest/attachment.h"
#include "host/server/guest/handlers.h"
#include "host/server/guest/requests.h"
#include "host/server/guest/rpc.h"
#include "host/text/base64.h"

#include <string.h>

/* Another follower may be the one that sends the input on, and that makes no event. */
enum { RECHECK_MILLISECONDS = 20 };

int field_pty_size(struct exchange *exchange, const cJSON *request, uint16_t *rows, uint16_t *columns)
{
    const cJSON *size = member_of(member_of(request, "pty"), "size");
    *rows = (uint16_t)TRY(field_count(exchange, size, "rows", 1, UINT16_MAX));
    *columns = (uint16_t)TRY(field_count(exchange, size, "cols", 1, UINT16_MAX));
    return 0;
}

static int join(struct follower *follower, const cJSON *request, bool needs_pty)
{
    struct selector selector;
    if (!follower->state)
        return -1;
    TRY(selector_read(follower->exchange, request, &selector));
    TRY(follower_join(follower, selector));
    if (follower->name.has_pty == needs_pty)
        return 0;
    return exchange_fail(follower->exchange, 400, "the process %d has %s", follower->name.pid,
                         needs_pty ? "no pty" : "a pty, and no standard input of its own");
}

static size_t write_some(struct follower *follower, const char *data, size_t size)
{
    AUTO_HANDLE handle = follower_lock(follower);
    return glovebox_command_write(handle.command, data, size);
}

/* Waits until the command has all of it, or is sure to get it. */
static int deliver(struct follower *follower, const char *data, size_t size)
{
    for (size_t done = 0;;) {
        struct news news = follower_next(follower);
        free(news.data);
        if (news.event == GLOVEBOX_DETACHED)
            return fail_for(follower->exchange, failure_of_absence(follower->sandbox));
        if (news.event == GLOVEBOX_ENDED && done < size)
            return exchange_fail(follower->exchange, 404, "the process %d has ended", follower->name.pid);
        done += done < size ? write_some(follower, data + done, size - done) : 0;
        if (done == size && follower_input_is_settled(follower))
            return 0;
        enum wait_result result = exchange_poll(follower->exchange, news.wait, COUNT_OF(news.wait),
                                                news.event ? 0 : RECHECK_MILLISECONDS);
        if (result >= WAIT_HUNG_UP)
            return result == WAIT_STOPPING ? fail_for(follower->exchange, server_stopping) : -1;
    }
}

struct sender {
    struct exchange *exchange;
    struct sandbox *sandbox;
    struct guest_state *state;
    cJSON *start; /* of a stream */
};

static void sender_free(struct sender *sender)
{
    long_call_end(&sender->state);
    cJSON_Delete(sender->start);
}

/* It follows the command for no longer than this, since a follower that waited for its client would hold the
 * output back. */
static int send_input(const struct sender *sender, const cJSON *request, const cJSON *input)
{
    struct exchange *exchange = sender->exchange;
    bool is_typed = member_of(input, "pty");
    if (is_typed == (member_of(input, "stdin") != NULL))
        return exchange_fail(exchange, 400, "input needs either stdin or pty");
    const char *text;
    TRY(field_text(exchange, input, is_typed ? "pty" : "stdin", &text));
    AUTO_FREE char *data = malloc(strlen(text) + 1);
    if (!data)
        return fail_for(exchange, server_out_of_memory);
    long size = base64_decode(text, strlen(text), data);
    if (size < 0)
        return exchange_fail(exchange, 400, "the input is not base64");

    AUTO_FOLLOWER follower = {.exchange = exchange, .sandbox = sender->sandbox, .state = sender->state};
    TRY(join(&follower, request, is_typed));
    if (follower.name.input_closed)
        return exchange_fail(exchange, 400,
                             "the standard input of %d is closed; start a command with stdin: true",
                             follower.name.pid);
    return deliver(&follower, data, (size_t)size);
}

int process_send_input(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *request = rpc_read(exchange, sandbox, LARGE_BODY_MAX);
    if (!request)
        return -1;
    CLEANUP(sender_free) struct sender sender = {exchange, sandbox, long_call_begin(exchange, sandbox), NULL};
    return send_input(&sender, request, member_of(request, "input")) ?: rpc_reply_empty(exchange);
}

static int take_message(void *state, const cJSON *message)
{
    struct sender *sender = state;
    const cJSON *start = member_of(message, "start"), *data = member_of(message, "data");
    if (sender->start && data)
        return send_input(sender, sender->start, member_of(data, "input"));
    if (sender->start && member_of(message, "keepalive"))
        return 0;
    if (sender->start || !start)
        return exchange_fail(sender->exchange, 400,
                             "a stream of input has one start, then data or keepalive");
    struct selector selector;
    TRY(selector_read(sender->exchange, start, &selector));
    TRY(command_find(sender->exchange, sender->sandbox, selector, false, &(struct command_name){0}));
    sender->state = long_call_begin(sender->exchange, sender->sandbox);
    sender->start = cJSON_Duplicate(start, true);
    return sender->state && sender->start ? 0 : fail_for(sender->exchange, server_out_of_memory);
}

int process_stream_input(struct exchange *exchange, struct sandbox *sandbox)
{
    CLEANUP(sender_free) struct sender sender = {.exchange = exchange, .sandbox = sandbox};
    return rpc_read_stream(exchange, take_message, &sender);
}

int process_close_input(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *request = rpc_read(exchange, sandbox, BODY_MAX);
    AUTO_LONG_CALL state = request ? long_call_begin(exchange, sandbox) : NULL;
    AUTO_FOLLOWER follower = {.exchange = exchange, .sandbox = sandbox, .state = state};
    TRY(join(&follower, request, false));
    follower_close_input(&follower);
    return deliver(&follower, NULL, 0) ?: rpc_reply_empty(exchange);
}

static int resize(struct follower *follower, uint16_t rows, uint16_t columns, glovebox_error *error)
{
    AUTO_HANDLE handle = follower_lock(follower);
    return glovebox_command_resize(handle.command, rows, columns, error);
}

int process_resize(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *request = rpc_read(exchange, sandbox, BODY_MAX);
    if (!request)
        return -1;
    uint16_t rows, columns;
    TRY(field_pty_size(exchange, request, &rows, &columns));
    AUTO_LONG_CALL state = long_call_begin(exchange, sandbox);
    AUTO_FOLLOWER follower = {.exchange = exchange, .sandbox = sandbox, .state = state};
    TRY(join(&follower, request, true));
    glovebox_error error;
    return resize(&follower, rows, columns, &error) < 0 ? fail_in(exchange, sandbox, &error)
                                                        : rpc_reply_empty(exchange);
}
