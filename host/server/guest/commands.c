#include "host/server/guest/commands.h"

#include "base/scope.h"
#include "host/server/guest/handlers.h"
#include "host/server/guest/notes.h"
#include "host/server/guest/requests.h"
#include "host/server/guest/rpc.h"

#include <signal.h>
#include <string.h>

cJSON *commands_list(struct exchange *exchange, struct sandbox *sandbox)
{
    char *text;
    glovebox_error error;
    if (check_running(exchange, sandbox) < 0)
        return NULL;
    if (glovebox_sandbox_commands(sandbox_id(sandbox), &text, &error) < 0) {
        fail_in(exchange, sandbox, &error);
        return NULL;
    }
    cJSON *rows = cJSON_Parse(text);
    glovebox_free(text);
    if (!rows)
        fail_for(exchange, server_out_of_memory);
    return rows;
}

static bool is_process(const cJSON *row, const char *state)
{
    return !strcmp(text_of(row, "state"), state) &&
           !starts_with(text_of(row, "label"), GLOVEBOX_CONTEXT_LABEL);
}

bool command_is_shown(const cJSON *row)
{
    return is_process(row, "running");
}

static const char *tag_of(const cJSON *row)
{
    const char *label = text_of(row, "label");
    return starts_with(label, TAG_LABEL) ? label + strlen(TAG_LABEL) : "";
}

int selector_read(struct exchange *exchange, const cJSON *request, struct selector *selector)
{
    const cJSON *given = member_of(request, "process");
    TRY(field_text(exchange, given, "tag", &selector->tag));
    selector->pid = (int)TRY(field_count(exchange, given, "pid", 0, INT32_MAX));
    return !member_of(given, "pid") == !selector->tag[0]
               ? exchange_fail(exchange, 400, "process needs either a pid or a tag")
               : 0;
}

int command_find(struct exchange *exchange, struct sandbox *sandbox, struct selector selector, bool or_ended,
                 struct command_name *name)
{
    AUTO_JSON rows = commands_list(exchange, sandbox);
    if (!rows)
        return -1;
    *name = (struct command_name){0};
    const cJSON *row;
    cJSON_ArrayForEach(row, rows)
    {
        int pid = (int)count_of(row, "pid");
        if ((command_is_shown(row) || (or_ended && is_process(row, "ended"))) &&
            (selector.tag[0] ? !strcmp(tag_of(row), selector.tag) : pid == selector.pid))
            *name = (struct command_name){count_of(row, "id"), pid, cJSON_IsTrue(member_of(row, "pty")),
                                          cJSON_IsTrue(member_of(row, "input_closed"))};
    }
    if (name->id)
        return 0;
    return selector.tag[0] ? exchange_fail(exchange, 404, "no process has the tag '%.100s'", selector.tag)
                           : exchange_fail(exchange, 404, "no process has the pid %d", selector.pid);
}

/* Without a note, there is only the start of the arguments. */
static cJSON *describe_config(struct guest_state *state, const cJSON *row)
{
    cJSON *noted = notes_config(state, count_of(row, "id"));
    if (noted)
        return noted;
    AUTO_JSON config = cJSON_CreateObject();
    AUTO_JSON arguments = cJSON_Duplicate(member_of(row, "arguments"), true);
    if (!json_add_text(config, "cmd", cJSON_GetStringValue(cJSON_GetArrayItem(arguments, 0)) ?: ""))
        return NULL;
    cJSON_DeleteItemFromArray(arguments, 0);
    return cJSON_AddItemToObjectCS(config, "args", TAKE(arguments)) ? TAKE(config) : NULL;
}

int process_list(struct exchange *exchange, struct sandbox *sandbox)
{
    struct guest_state *state = rpc_read(exchange, sandbox, BODY_MAX) ? guest_state(exchange, sandbox) : NULL;
    AUTO_JSON rows = state ? commands_list(exchange, sandbox) : NULL;
    if (!rows)
        return -1;
    AUTO_JSON reply = cJSON_CreateObject();
    cJSON *processes = cJSON_AddArrayToObject(reply, "processes");
    const cJSON *row;
    cJSON_ArrayForEach(row, rows)
    {
        if (!command_is_shown(row))
            continue;
        cJSON *item = json_append_object(processes);
        if (!json_add_count(item, "pid", count_of(row, "pid")) ||
            (tag_of(row)[0] && !json_add_text(item, "tag", tag_of(row))) ||
            !cJSON_AddItemToObjectCS(item, "config", describe_config(state, row)))
            return fail_for(exchange, server_out_of_memory);
    }
    return exchange_reply_json(exchange, 200, TAKE(reply));
}

static int read_signal(struct exchange *exchange, const cJSON *request)
{
    const char *name = text_of(request, "signal");
    uint64_t number = count_of(request, "signal");
    if (number == SIGKILL || !strcmp(name, "SIGNAL_SIGKILL"))
        return SIGKILL;
    if (number == SIGTERM || !strcmp(name, "SIGNAL_SIGTERM"))
        return SIGTERM;
    return exchange_fail(exchange, 400, "signal must be SIGNAL_SIGTERM or SIGNAL_SIGKILL");
}

int process_signal(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *request = rpc_read(exchange, sandbox, BODY_MAX);
    if (!request)
        return -1;
    int signal = TRY(read_signal(exchange, request));
    struct selector selector;
    struct command_name name;
    TRY(selector_read(exchange, request, &selector));
    TRY(command_find(exchange, sandbox, selector, false, &name));
    glovebox_error error;
    int result = glovebox_sandbox_signal(sandbox_id(sandbox), name.id, signal, &error);
    if (result == GLOVEBOX_NOT_FOUND && !sandbox_has_gone(sandbox))
        return exchange_fail(exchange, 404, "the process %d has ended", name.pid);
    return result < 0 ? fail_in(exchange, sandbox, &error) : rpc_reply_empty(exchange);
}
