/* process.Process/Start. A request reaches only the options named here, and each is about the guest. */
#include "base/scope.h"
#include "host/server/guest/handlers.h"
#include "host/server/guest/input.h"
#include "host/server/guest/notes.h"
#include "host/server/guest/output.h"
#include "host/server/guest/requests.h"
#include "host/server/guest/transfers.h"
#include "host/text/units.h"

#include <stdio.h>
#include <string.h>

enum { TAG_MAX = 59 };

struct order {
    struct exchange *exchange;
    glovebox_options *options;
    const char **arguments;
    cJSON *config; /* what has been checked of the request's */
    bool has_pty, has_input;
};

static void order_free(struct order *order)
{
    glovebox_options_free(order->options);
    free(order->arguments);
    cJSON_Delete(order->config);
}

static int set(struct order *order, const char *name, const char *value)
{
    glovebox_error error;
    return glovebox_options_set(order->options, name, value, &error) < 0
               ? exchange_fail_with(order->exchange, &error)
               : 0;
}

static int read_arguments(struct order *order, const cJSON *config)
{
    const cJSON *list = member_of(config, "args"), *item;
    const char **next = order->arguments = calloc((size_t)cJSON_GetArraySize(list) + 2, sizeof *next);
    if (!next)
        return fail_for(order->exchange, server_out_of_memory);
    TRY(field_text(order->exchange, config, "cmd", next));
    if (!**next)
        return exchange_fail(order->exchange, 400, "process.cmd is needed");
    bool all_texts = !list || cJSON_IsArray(list);
    cJSON_ArrayForEach(item, list) all_texts &= (*++next = cJSON_GetStringValue(item)) != NULL;
    return all_texts ? 0 : exchange_fail(order->exchange, 400, "args must be an array of strings");
}

static int read_config(struct order *order, struct sandbox *sandbox, const cJSON *config)
{
    static const char *const keys[] = {"cmd", "args", "envs", "cwd"};
    TRY(read_arguments(order, config));
    CLEANUP(strings_free) struct strings variables = {0};
    TRY(field_variables(order->exchange, config, "envs", &variables));
    for (size_t i = 0; i < variables.count; i++)
        TRY(set(order, "env", variables.items[i]));
    const char *cwd;
    TRY(field_text(order->exchange, config, "cwd", &cwd));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        cJSON_AddItemToObjectCS(order->config, keys[i], cJSON_Duplicate(member_of(config, keys[i]), true));
    if (!cwd[0])
        return 0;
    struct path folder;
    TRY(guest_path(order->exchange, "cwd", cwd, &folder));
    TRY(check_working_folder(order->exchange, sandbox, folder.text));
    return set(order, "cwd", folder.text);
}

static int read_streams(struct order *order, const cJSON *request)
{
    order->has_pty = member_of(request, "pty");
    /* Clients from before this member existed expect the input to be open. */
    order->has_input = TRY(field_switch(order->exchange, request, "stdin")) || !member_of(request, "stdin");
    if (!order->has_pty)
        return 0;
    uint16_t rows, columns;
    TRY(field_pty_size(order->exchange, request, &rows, &columns));
    char size[16];
    snprintf(size, sizeof size, "%ux%u", rows, columns);
    return set(order, "pty", size);
}

static int read_tag(struct order *order, const cJSON *request)
{
    const char *tag;
    TRY(field_text(order->exchange, request, "tag", &tag));
    if (strlen(tag) > TAG_MAX)
        return exchange_fail(order->exchange, 400, "a tag has at most %d bytes", TAG_MAX);
    char label[sizeof TAG_LABEL + TAG_MAX];
    snprintf(label, sizeof label, TAG_LABEL "%s", tag);
    return tag[0] ? set(order, "label", label) : 0;
}

static int set_time(struct order *order, const char *name, nanoseconds time)
{
    return time == NEVER ? 0 : set(order, name, format_time(time).text);
}

static int set_limits(struct order *order, const struct command_limits *limits, nanoseconds asked)
{
    TRY(set_time(order, "timeout", MIN(asked, limits->timeout)));
    TRY(set_time(order, "cpu-time", limits->cpu_time));
    return set(order, "max-output", format_size(limits->max_output).text);
}

static int launch(struct order *order, struct follower *follower)
{
    glovebox_command *command;
    glovebox_error error;
    TRY(check_running(order->exchange, follower->sandbox));
    if (glovebox_command_start(order->options, GLOVEBOX_PROGRAM, order->arguments, &command, &error) < 0)
        return fail_in(order->exchange, follower->sandbox, &error);
    /* A kept command has started by now, so this is GLOVEBOX_STARTED. */
    glovebox_command_next(command, 0, NULL, NULL);
    struct command_name name = {glovebox_command_id(command), glovebox_command_pid(command), order->has_pty,
                                .input_closed = !order->has_pty && !order->has_input};
    notes_add(follower->state, name.id, order->config);
    if (name.input_closed)
        glovebox_command_close_input(command);
    return follower_adopt(follower, command, name);
}

static int start(struct follower *follower, const struct rpc_stream *stream)
{
    CLEANUP(order_free)
    struct order order = {
        .exchange = follower->exchange, .options = glovebox_options_new(), .config = cJSON_CreateObject()};
    if (!order.options || !order.config)
        return fail_for(order.exchange, server_out_of_memory);
    TRY(set(&order, "sandbox", sandbox_id(follower->sandbox)));
    TRY(set(&order, "keep", NULL));
    TRY(set_limits(&order, sandbox_limits(follower->sandbox), stream->timeout));
    TRY(read_streams(&order, stream->request));
    TRY(read_tag(&order, stream->request));
    TRY(read_config(&order, follower->sandbox, member_of(stream->request, "process")));
    return launch(&order, follower);
}

int process_start(struct exchange *exchange, struct sandbox *sandbox)
{
    AUTO_RPC_STREAM stream;
    TRY(rpc_stream_open(&stream, exchange, sandbox, PROCESS_KEEPALIVE));
    AUTO_LONG_CALL state = long_call_begin(exchange, sandbox);
    if (!state)
        return -1;
    AUTO_FOLLOWER follower = {.exchange = exchange, .sandbox = sandbox, .state = state, .streams = true};
    TRY(start(&follower, &stream));
    return stream_output(&stream, &follower);
}
