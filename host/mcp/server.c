#include "host/mcp/server.h"

#include "host/cli/messages.h"
#include "host/mcp/calls.h"
#include "host/mcp/memory.h"
#include "host/mcp/output.h"

#include <poll.h>
#include <string.h>

#define INSTRUCTIONS                                                                                     \
    "These tools work in an isolated Linux sandbox, not on the user's machine. Its files are kept only " \
    "while this "                                                                                        \
    "server runs. The operator sets its limits and its network, and no argument changes them."

enum { CACHE_MS = 3600 * 1000, READ_BYTES = 64 * 1024 };

struct server {
    const struct mcp_settings *settings;
    struct calls *calls;
};

static cJSON *introduction(void)
{
    cJSON *result = cJSON_CreateObject();
    cJSON_AddObjectToObject(cJSON_AddObjectToObject(result, "capabilities"), "tools");
    cJSON_AddStringToObject(result, "instructions", INSTRUCTIONS);
    return result;
}

static cJSON *cacheable(const struct rpc_message *request, cJSON *result)
{
    if (request->stateless) {
        cJSON_AddNumberToObject(result, "ttlMs", CACHE_MS);
        cJSON_AddStringToObject(result, "cacheScope", "private");
    }
    return result;
}

/* NULL if there is no such method. */
static cJSON *answer_at_once(const struct server *server, struct rpc_message *request)
{
    cJSON *result = NULL;
    if (!strcmp(request->method, "ping")) {
        result = cJSON_CreateObject();
    } else if (!strcmp(request->method, "initialize")) {
        result = introduction();
        cJSON_AddStringToObject(result, "protocolVersion",
                                rpc_negotiate(text_member(request->params, "protocolVersion")));
        cJSON_AddItemToObject(result, "serverInfo", rpc_server_info());
    } else if (!strcmp(request->method, "server/discover")) {
        request->stateless = true;
        result = cacheable(request, introduction());
        cJSON_AddItemToObject(result, "supportedVersions", rpc_versions());
    } else if (!strcmp(request->method, "tools/list")) {
        result = cacheable(request, cJSON_CreateObject());
        cJSON_AddItemToObject(result, "tools", tools_describe(server->settings, request->stateless));
    }
    return result;
}

static void refuse_name(const struct rpc_message *request, enum rpc_error error, const char *kind,
                        const char *name)
{
    char cause[160];
    snprintf(cause, sizeof cause, "there is no %s named '%.100s'", kind, name);
    send_line(rpc_error_line(request, error, cause));
}

static void call_tool(const struct server *server, struct rpc_message *request, size_t size)
{
    const char *name = text_member(request->params, "name");
    const cJSON *arguments = member_of(request->params, "arguments");
    if (!name || (arguments && !cJSON_IsObject(arguments) && !cJSON_IsNull(arguments)))
        send_line(rpc_error_line(request, RPC_INVALID_PARAMS,
                                 "a call needs a name, and an object as its arguments"));
    else if (!tool_find(name))
        refuse_name(request, RPC_INVALID_PARAMS, "tool", name);
    else
        calls_submit(server->calls, request, tool_find(name), size);
}

static void serve_line(const struct server *server, const struct line *line)
{
    CLEANUP(rpc_free) struct rpc_message message = rpc_parse(line);
    if (message.error)
        send_line(rpc_error_line(&message, message.error, message.cause));
    if (!message.method)
        return;
    if (!message.id.json[0]) {
        struct rpc_id id = rpc_id_of(member_of(message.params, "requestId"));
        if (!strcmp(message.method, "notifications/cancelled"))
            calls_cancel(server->calls, &id);
    } else if (!strcmp(message.method, "tools/call")) {
        call_tool(server, &message, line->size);
    } else {
        cJSON *result = answer_at_once(server, &message);
        if (result)
            send_line(rpc_result_line(&message, result));
        else
            refuse_name(&message, RPC_NO_SUCH_METHOD, "method", message.method);
    }
}

/* Gives the exit status. */
static int serve_input(const struct server *server)
{
    CLEANUP(line_free) struct line line = {0};
    char bytes[READ_BYTES];
    for (long size; (size = host_result(read(STDIN_FILENO, bytes, sizeof bytes)));) {
        if (size == -EAGAIN || size == -EINTR) {
            poll(&(struct pollfd){STDIN_FILENO, .events = POLLIN}, 1, -1);
        } else if (size < 0) {
            say("cannot read standard input: %s", strerror((int)-size));
            return STATUS_FAILED;
        }
        for (long at = 0; at < size;) {
            at += (long)line_add(&line, bytes + at, (size_t)(size - at));
            if (line.complete) {
                serve_line(server, &line);
                line_free(&line);
            }
        }
    }
    serve_line(server, &line);
    return EXIT_SUCCESS;
}

void mcp_serve(const struct mcp_settings *settings)
{
    cJSON_InitHooks(&(cJSON_Hooks){must_allocate, free});
    struct server server = {settings, calls_create(settings)};
    int status = serve_input(&server);
    calls_stop(server.calls);
    _exit(status);
}
