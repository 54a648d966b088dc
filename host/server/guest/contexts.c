#include "host/server/guest/contexts.h"

#include "base/scope.h"
#include "host/server/guest/commands.h"
#include "host/server/guest/handlers.h"
#include "host/server/guest/requests.h"
#include "host/server/guest/transfers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

enum { CONTEXTS_MAX = 64, FOLDER_ARGUMENT = 4 };

struct known {
    struct list link;
    char id[CONTEXT_ID_BYTES];
    char folder[];
};

void contexts_free(struct list *contexts)
{
    LIST_FOR_EACH(known, contexts, struct known, link)
        free(known);
}

static bool is_default(const char *id)
{
    return !strcmp(id, GLOVEBOX_DEFAULT_CONTEXT);
}

bool context_is_bash(const char *id)
{
    return starts_with(id, "bash-");
}

static struct known *find(struct guest_state *state, const char *id)
{
    LIST_FOR_EACH(known, &state->contexts, struct known, link)
        if (!strcmp(known->id, id))
            return known;
    return NULL;
}

/* False if there is no room. */
static bool remember(struct guest_state *state, const char *id, const char *folder)
{
    HOLD(&state->lock);
    if (is_default(id) || find(state, id))
        return true;
    size_t count = 0, size = strlen(folder) + 1;
    LIST_FOR_EACH(other, &state->contexts, struct known, link)
        count++;
    struct known *known = count < CONTEXTS_MAX ? calloc(1, sizeof *known + size) : NULL;
    if (!known)
        return false;
    snprintf(known->id, sizeof known->id, "%s", id);
    memcpy(known->folder, folder, size);
    list_append(&state->contexts, &known->link);
    return true;
}

static void forget(struct guest_state *state, const char *id)
{
    HOLD(&state->lock);
    struct known *known = find(state, id);
    if (known)
        list_remove(&known->link);
    free(known);
}

static bool recall(struct guest_state *state, const char *id, struct context *context)
{
    HOLD(&state->lock);
    const struct known *known = find(state, id);
    snprintf(context->id, sizeof context->id, "%s", id);
    context->folder = path_format("%s", known ? known->folder : "");
    return known || is_default(id);
}

/* For those from before a restart or a fork. */
static int learn_running(struct exchange *exchange, struct sandbox *sandbox, struct guest_state *state)
{
    AUTO_JSON rows = commands_list(exchange, sandbox);
    const cJSON *row;
    cJSON_ArrayForEach(row, rows)
    {
        const char *label = text_of(row, "label");
        const char *folder =
            cJSON_GetStringValue(cJSON_GetArrayItem(member_of(row, "arguments"), FOLDER_ARGUMENT));
        if (starts_with(label, GLOVEBOX_CONTEXT_LABEL) && strcmp(text_of(row, "state"), "lingering") != 0)
            remember(state, label + strlen(GLOVEBOX_CONTEXT_LABEL), folder ? folder : "");
    }
    return rows ? 0 : -1;
}

int context_find(struct exchange *exchange, struct sandbox *sandbox, const char *id, struct context *context)
{
    struct guest_state *state = guest_state(exchange, sandbox);
    if (!state)
        return -1;
    if (recall(state, id, context))
        return 0;
    TRY(learn_running(exchange, sandbox, state));
    return recall(state, id, context) ? 0
                                      : exchange_fail(exchange, 404, "the context %.100s was not found", id);
}

int field_is_bash(struct exchange *exchange, const cJSON *request)
{
    const char *language;
    TRY(field_text(exchange, request, "language", &language));
    if (!language[0] || !strcasecmp(language, "python"))
        return 0;
    return strcasecmp(language, "bash") != 0
               ? exchange_fail(exchange, 400, "the language '%.100s' is not supported, only python and bash",
                               language)
               : 1;
}

static struct path usual_folder(struct sandbox *sandbox)
{
    char *text = NULL;
    glovebox_sandbox_inspect(sandbox_id(sandbox), &text, NULL);
    AUTO_JSON description = cJSON_Parse(text);
    glovebox_free(text);
    const char *folder = USER_HOME;
    const cJSON *option, *options = member_of(description, "options");
    cJSON_ArrayForEach(option, options) if (starts_with(option->valuestring, "--cwd=")) folder =
        option->valuestring + strlen("--cwd=");
    return path_resolve(USER_HOME, folder);
}

static bool describe(cJSON *item, const char *id, const char *folder)
{
    return json_add_text(item, "id", id) &&
           json_add_text(item, "language", context_is_bash(id) ? "bash" : "python") &&
           json_add_text(item, "cwd", folder);
}

int contexts_list(struct exchange *exchange, struct sandbox *sandbox)
{
    struct guest_state *state = guest_state(exchange, sandbox);
    if (!state || learn_running(exchange, sandbox, state) < 0)
        return -1;
    struct path usual = usual_folder(sandbox);
    AUTO_JSON reply = cJSON_CreateArray();
    bool whole = describe(json_append_object(reply), GLOVEBOX_DEFAULT_CONTEXT, usual.text);
    HOLD(&state->lock);
    LIST_FOR_EACH(known, &state->contexts, struct known, link)
        whole &=
            describe(json_append_object(reply), known->id, known->folder[0] ? known->folder : usual.text);
    return exchange_reply_json(exchange, 200, whole ? TAKE(reply) : NULL);
}

static int hear_start(struct cell_listener *listener, int event, const char *data, size_t size)
{
    if (event != GLOVEBOX_CELL_ENDED)
        return 0;
    AUTO_JSON ending = cJSON_Parse(data);
    if (!strcmp(text_of(ending, "status"), "ok"))
        return 0;
    listener->failure.status = 500;
    snprintf(listener->failure.message, sizeof listener->failure.message, "cannot start the context: %s",
             text_of(ending, "message"));
    return -1;
}

/* An empty cell starts it, and is not counted. */
static int start(struct exchange *exchange, struct sandbox *sandbox, const struct context *context)
{
    struct cell_listener listener = {.hear = hear_start};
    if (cell_run(exchange, sandbox, context, &(glovebox_cell){.code = ""}, &listener) == 0)
        return 0;
    return listener.failure.status ? fail_for(exchange, listener.failure) : -1;
}

static int end(struct sandbox *sandbox, const char *id, struct failure *failure)
{
    glovebox_error error;
    int result = sandbox_is_running(sandbox) ? glovebox_context_end(sandbox_id(sandbox), id, &error) : 0;
    if (result < 0 && result != GLOVEBOX_NOT_FOUND)
        *failure = failure_of(sandbox, &error);
    else if (!sandbox_is_running(sandbox))
        *failure = failure_of_absence(sandbox);
    else
        return 0;
    return -1;
}

static int read_context(struct exchange *exchange, struct sandbox *sandbox, struct context *context)
{
    const cJSON *request = exchange_read_json(exchange, BODY_MAX);
    if (!request)
        return -1;
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) < 0)
        return exchange_fail(exchange, 500, "the host gives no random numbers");
    const char *language = TRY(field_is_bash(exchange, request)) ? "bash" : "python", *cwd;
    snprintf(context->id, sizeof context->id, "%s-%016" PRIx64, language, number);
    TRY(field_text(exchange, request, "cwd", &cwd));
    TRY(guest_path(exchange, "cwd", cwd[0] ? cwd : usual_folder(sandbox).text, &context->folder));
    return check_working_folder(exchange, sandbox, context->folder.text);
}

int context_create(struct exchange *exchange, struct sandbox *sandbox)
{
    struct context context;
    TRY(read_context(exchange, sandbox, &context));
    AUTO_LONG_CALL state = long_call_begin(exchange, sandbox);
    if (!state || learn_running(exchange, sandbox, state) < 0)
        return -1;
    if (!remember(state, context.id, context.folder.text))
        return exchange_fail(exchange, 429, "the sandbox already has %d contexts; remove one", CONTEXTS_MAX);
    if (start(exchange, sandbox, &context) < 0) {
        end(sandbox, context.id, &(struct failure){0});
        forget(state, context.id);
        return -1;
    }
    AUTO_JSON reply = cJSON_CreateObject();
    return exchange_reply_json(exchange, 200,
                               describe(reply, context.id, context.folder.text) ? TAKE(reply) : NULL);
}

static int end_named(struct exchange *exchange, struct sandbox *sandbox, struct context *context)
{
    struct failure failure;
    TRY(context_find(exchange, sandbox, exchange_argument(exchange), context));
    return end(sandbox, context->id, &failure) < 0 ? fail_for(exchange, failure) : 0;
}

int context_restart(struct exchange *exchange, struct sandbox *sandbox)
{
    struct context context;
    AUTO_LONG_CALL state = long_call_begin(exchange, sandbox);
    if (!state)
        return -1;
    TRY(end_named(exchange, sandbox, &context));
    TRY(start(exchange, sandbox, &context));
    return exchange_reply(exchange, 204, NULL, NULL, 0);
}

int context_remove(struct exchange *exchange, struct sandbox *sandbox)
{
    struct context context;
    TRY(end_named(exchange, sandbox, &context));
    forget(guest_state(exchange, sandbox), context.id);
    return exchange_reply(exchange, 204, NULL, NULL, 0);
}
