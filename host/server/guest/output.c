#include "host/server/guest/output.h"

#include "base/scope.h"
#include "host/server/guest/handlers.h"
#include "host/server/guest/notes.h"
#include "host/server/guest/requests.h"
#include "host/text/base64.h"

#include <stdio.h>
#include <string.h>

static int send_data(struct rpc_stream *stream, const char *channel, const char *data, size_t size)
{
    enum { WRAPPING_BYTES = 64 };
    AUTO_FREE char *message = data ? malloc(WRAPPING_BYTES + BASE64_LENGTH(size)) : NULL;
    if (!message)
        return rpc_fail(stream, server_out_of_memory);
    char *text = message + sprintf(message, "{\"event\":{\"data\":{\"%s\":\"", channel);
    base64_encode(data, size, text);
    stpcpy(text + BASE64_LENGTH(size), "\"}}}");
    return rpc_send(stream, message);
}

static int send_end(struct rpc_stream *stream, const struct follower *follower)
{
    const glovebox_command *command = follower_outcome(follower);
    AUTO_JSON report = cJSON_Parse(glovebox_command_report(command));
    const char *how = text_of(report, "status");
    if (!strcmp(how, "error") && sandbox_has_gone(follower->sandbox))
        return rpc_fail(stream, failure_of_absence(follower->sandbox));
    int code = glovebox_command_exit_status(command);
    char status[32];
    snprintf(status, sizeof status, "exit status %d", code);
    struct failure cause = {.status = 504};
    snprintf(cause.message, sizeof cause.message, "%s", glovebox_command_message(command));
    const char *said = trim(cause.message);
    if (!strcmp(how, "wall_limit"))
        return rpc_fail(stream, cause);

    AUTO_JSON message = cJSON_CreateObject();
    cJSON *end = cJSON_AddObjectToObject(cJSON_AddObjectToObject(message, "event"), "end");
    bool whole = json_add_count(end, "exitCode", (uint64_t)code) && json_add_text(end, "status", status) &&
                 cJSON_AddBoolToObject(end, "exited", !strcmp(how, "exited")) &&
                 (!code || json_add_text(end, "error", said[0] ? said : status));
    TRY(rpc_send_json(stream, whole ? TAKE(message) : NULL));
    return rpc_finish(stream);
}

int stream_output(struct rpc_stream *stream, struct follower *follower)
{
    char start[64];
    snprintf(start, sizeof start, "{\"event\":{\"start\":{\"pid\":%d}}}", follower->name.pid);
    TRY(rpc_send(stream, start));
    for (;;) {
        struct news news = follower_next(follower);
        AUTO_FREE char *data = news.data;
        if (news.event == GLOVEBOX_DETACHED)
            return rpc_fail(stream, failure_of_absence(follower->sandbox));
        if (news.event == GLOVEBOX_ENDED) {
            notes_forget(follower->state, follower->name.id);
            return send_end(stream, follower);
        }
        if (news.event == GLOVEBOX_STDOUT || news.event == GLOVEBOX_STDERR) {
            const char *channel = news.event == GLOVEBOX_STDOUT ? "stdout" : "stderr";
            TRY(send_data(stream, follower->name.has_pty ? "pty" : channel, data, news.size));
        }
        TRY(rpc_wait(stream, news.wait, COUNT_OF(news.wait), news.event == GLOVEBOX_NOTHING));
    }
}

int process_connect(struct exchange *exchange, struct sandbox *sandbox)
{
    AUTO_RPC_STREAM stream;
    TRY(rpc_stream_open(&stream, exchange, sandbox, PROCESS_KEEPALIVE));
    struct selector selector;
    TRY(selector_read(exchange, stream.request, &selector));
    AUTO_LONG_CALL state = long_call_begin(exchange, sandbox);
    if (!state)
        return -1;
    AUTO_FOLLOWER follower = {.exchange = exchange, .sandbox = sandbox, .state = state, .streams = true};
    TRY(follower_join(&follower, selector));
    return stream_output(&stream, &follower);
}
