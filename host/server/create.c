/* The requests that make a sandbox or a snapshot. */
#include "base/scope.h"
#include "host/server/control.h"
#include "host/server/fields.h"
#include "host/server/log.h"
#include "host/server/network.h"

#include <stdio.h>
#include <string.h>

enum { METADATA_BYTES = 16 * 1024, VARIABLES_BYTES = 64 * 1024, FORKS_MAX = 100 };

/* The defaults of E2B's clients. */
#define BASE_TEMPLATE "base"
#define INTERPRETER_TEMPLATE "code-interpreter-v1"

static size_t bytes_of_map(const cJSON *map)
{
    size_t total = 0;
    for (const cJSON *item = map ? map->child : NULL; item; item = item->next)
        total += strlen(item->string) + strlen(item->valuestring) + 2;
    return total;
}

int set_variables(struct exchange *exchange, glovebox_options *options, const cJSON *body, const char *key)
{
    if (bytes_of_map(member_of(body, key)) > VARIABLES_BYTES)
        return exchange_fail(exchange, 400, "the variables take more than %d bytes", VARIABLES_BYTES);
    CLEANUP(strings_free) struct strings variables = {0};
    TRY(field_variables(exchange, body, key, &variables));
    glovebox_error error;
    for (size_t i = 0; i < variables.count; i++)
        if (glovebox_options_set(options, "env", variables.items[i], &error) < 0)
            return exchange_fail_with(exchange, &error);
    return 0;
}

static int take_name(struct exchange *exchange, const char *what, const char *text, char *name, size_t size)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    if ((size_t)snprintf(name, size, "%s", text) >= size || text[strspn(text, letters)])
        return exchange_fail(exchange, 400,
                             "%s takes up to %zu letters, digits, dots, dashes and underscores", what,
                             size - 1);
    return 0;
}

/* One that is starting, with copies of what `model` points to. */
static struct sandbox *conceive(struct server *server, const struct record *model, const char *prefix)
{
    struct record record = *model;
    make_secret(record.id, sizeof record.id, prefix);
    make_secret(record.access_token, sizeof record.access_token, "");
    make_secret(record.traffic_token, sizeof record.traffic_token, "");
    record.phase = PHASE_STARTING;
    record.started = record_now();
    record.metadata = model->metadata ? cJSON_Duplicate(model->metadata, true) : cJSON_CreateObject();
    record.network = cJSON_Duplicate(model->network, true);
    if (record.metadata && record.network)
        return sandbox_new(server, &record);
    record_free(&record);
    return NULL;
}

static int answer_repeat(struct exchange *exchange, struct server *server, const char *key)
{
    AUTO_SANDBOX first = registry_find_repeat(&server->registry, key);
    if (first) {
        HOLD(&first->turn);
        if (first->record.phase != PHASE_REMOVED)
            return exchange_reply_json(exchange, 201, describe_sandbox(first, true));
    }
    return exchange_fail(exchange, 429,
                         "an earlier request with this Idempotency-Key has just ended; try again");
}

static const char *library_template(const struct server_settings *settings, const char *asked)
{
    if (!strcmp(asked, INTERPRETER_TEMPLATE))
        return settings->template ? settings->template : "data";
    return strcmp(asked, BASE_TEMPLATE) ? asked : settings->template;
}

int find_template(struct exchange *exchange, struct server *server)
{
    const char *name = exchange_argument(exchange);
    AUTO_SANDBOX snapshot = registry_find_snapshot(&server->registry, name);
    const char *template = snapshot ? NULL : library_template(&server->settings, name);
    AUTO_OPTIONS options = glovebox_options_new();
    if (!options)
        return exchange_reply_json(exchange, 500, NULL);
    glovebox_error error;
    if (template && (glovebox_options_set(options, "template", template, &error) < 0 ||
                     glovebox_options_check(options, &error) < 0))
        return exchange_fail_with(exchange, &error);
    AUTO_JSON reply = cJSON_CreateObject();
    bool whole = json_add_text(reply, "templateID", snapshot ? snapshot->record.id : name) &&
                 cJSON_AddFalseToObject(reply, "public");
    return exchange_reply_json(exchange, 200, whole ? TAKE(reply) : NULL);
}

static int start_fresh(struct sandbox *sandbox, glovebox_options *options, glovebox_error *error)
{
    const char *template = library_template(&sandbox->server->settings, sandbox->record.template);
    glovebox_options_on_progress(options, log_progress, sandbox->record.id);
    if (template && glovebox_options_set(options, "template", template, error) < 0) {
        registry_drop(sandbox);
        return error->code;
    }
    return lifecycle_create(sandbox, options, error);
}

static int start_from_snapshot(struct sandbox *sandbox, struct sandbox *snapshot, glovebox_error *error)
{
    HOLD(&snapshot->turn);
    return lifecycle_copy(sandbox, snapshot, error);
}

/* False if it repeats another request. The turn is taken first, so that a repeat of this one waits for it. */
static bool start(struct exchange *exchange, struct sandbox *sandbox, struct sandbox *snapshot,
                  glovebox_options *options)
{
    HOLD(&sandbox->turn);
    glovebox_error error;
    enum admission admission = registry_admit(sandbox, true);
    if (admission == REPEATED)
        return false;
    int result = admission  ? describe_lack(sandbox->server, admission, &error)
                 : snapshot ? start_from_snapshot(sandbox, snapshot, &error)
                            : start_fresh(sandbox, options, &error);
    if (result < 0)
        exchange_fail_with(exchange, &error);
    else
        exchange_reply_json(exchange, 201, describe_sandbox(sandbox, true));
    return true;
}

static int read_record(struct exchange *exchange, struct server *server, const cJSON *body,
                       struct record *record)
{
    const char *template = text_of(body, "templateID"), *key = exchange_header(exchange, "Idempotency-Key");
    const cJSON *auto_resume = member_of(body, "autoResume");
    TRY(take_name(exchange, "'templateID'", template[0] ? template : BASE_TEMPLATE, record->template,
                  sizeof record->template));
    TRY(take_name(exchange, "Idempotency-Key", key ? key : "", record->idempotency_key,
                  sizeof record->idempotency_key));
    TRY(read_lifetime(exchange, server, body, &record->timeout));
    TRY(check_fields(exchange, auto_resume, (const struct field[]){{"enabled", FIELD_FLAG}, {0}}));
    record->auto_pause = cJSON_IsTrue(member_of(body, "autoPause"));
    record->auto_resume = cJSON_IsTrue(member_of(auto_resume, "enabled"));
    record->metadata = (cJSON *)member_of(body, "metadata");
    if (bytes_of_map(record->metadata) > METADATA_BYTES)
        return exchange_fail(exchange, 400, "'metadata' takes more than %d bytes", METADATA_BYTES);
    return 0;
}

static cJSON *copy_network(struct sandbox *sandbox)
{
    HOLD(&sandbox->server->registry.lock);
    return cJSON_Duplicate(sandbox->record.network, true);
}

int create_sandbox(struct exchange *exchange, struct server *server)
{
    static const struct field fields[] = {{"templateID", FIELD_TEXT},
                                          {"timeout", FIELD_NUMBER},
                                          {"metadata", FIELD_TEXT_MAP},
                                          {"envVars", FIELD_TEXT_MAP},
                                          {"network", FIELD_OBJECT},
                                          {"allow_internet_access", FIELD_FLAG},
                                          {"autoPause", FIELD_FLAG},
                                          {"autoResume", FIELD_OBJECT},
                                          {"autoPauseMemory", FIELD_ONLY_TRUE},
                                          {"secure", FIELD_FLAG},
                                          {"mcp", FIELD_UNSUPPORTED},
                                          {"iam", FIELD_UNSUPPORTED},
                                          {"volumeMounts", FIELD_UNSUPPORTED},
                                          {0}};
    const cJSON *body = read_fields(exchange, BODY_MAX, fields);
    struct record model = {0};
    TRY(body ? read_record(exchange, server, body, &model) : -1);
    const cJSON *variables = member_of(body, "envVars"), *rules = member_of(body, "network");
    const cJSON *access = member_of(body, "allow_internet_access");
    AUTO_SANDBOX snapshot = registry_find_snapshot(&server->registry, model.template);
    if (snapshot && bytes_of_map(variables))
        return exchange_fail(exchange, 400, "'envVars' is not supported with a snapshot, which has its own");
    AUTO_JSON network = snapshot && !rules && !access ? copy_network(snapshot)
                                                      : network_from_request(exchange, rules, access);
    model.network = network;
    AUTO_OPTIONS options = server_settings_options(&server->settings);
    AUTO_SANDBOX sandbox = conceive(server, &model, "sb");
    if (!options || !sandbox)
        return exchange_reply_json(exchange, 500, NULL);
    TRY(set_variables(exchange, options, body, "envVars"));
    return start(exchange, sandbox, snapshot, options)
               ? 0
               : answer_repeat(exchange, server, model.idempotency_key);
}

/* The source's turn is held. Nobody else knows of the copy, so nobody has its turn. */
static cJSON *make_copy(struct sandbox *source, struct record *model, bool to_run, glovebox_error *error)
{
    model->idempotency_key[0] = 0;
    describe_failure(error, GLOVEBOX_FAILED, "the server is out of memory");
    AUTO_SANDBOX copy = conceive(source->server, model, to_run ? "sb" : "sn");
    if (!copy)
        return NULL;
    HOLD(&copy->turn);
    enum admission admission = registry_admit(copy, to_run);
    if ((admission ? describe_lack(source->server, admission, error) : lifecycle_copy(copy, source, error)) <
        0)
        return NULL;
    return (to_run ? describe_sandbox : describe_snapshot)(copy, true);
}

int fork_sandbox(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *body = read_fields(
        exchange, BODY_MAX, (const struct field[]){{"timeout", FIELD_NUMBER}, {"count", FIELD_NUMBER}, {0}});
    nanoseconds timeout;
    TRY(body ? read_lifetime(exchange, sandbox->server, body, &timeout) : -1);
    double count = member_of(body, "count") ? number_of(body, "count") : 1;
    if (count < 1 || count > FORKS_MAX || count != (int)count)
        return exchange_fail(exchange, 400, "'count' takes a whole number from 1 to %d", FORKS_MAX);
    HOLD(&sandbox->turn);
    struct record model = sandbox->record;
    model.timeout = timeout;
    AUTO_JSON results = cJSON_CreateArray();
    for (int i = 0; i < (int)count; i++) {
        glovebox_error error;
        cJSON *fork = make_copy(sandbox, &model, true, &error);
        if (!fork && !i)
            return exchange_fail_with(exchange, &error);
        cJSON *result = json_append_object(results);
        if (!fork) {
            cJSON *failure = cJSON_AddObjectToObject(result, "error");
            json_add_count(failure, "code", error.code == GLOVEBOX_BUSY ? 429 : 500);
            json_add_text(failure, "message", error.message);
        } else if (!cJSON_AddItemToObject(result, "sandbox", fork)) {
            cJSON_Delete(fork);
        }
    }
    return exchange_reply_json(exchange, 201, TAKE(results));
}

int create_snapshot(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *body = read_fields(
        exchange, BODY_MAX, (const struct field[]){{"name", FIELD_TEXT}, {"memory", FIELD_ONLY_TRUE}, {0}});
    if (!body)
        return -1;
    HOLD(&sandbox->turn);
    struct record model = sandbox->record;
    TRY(take_name(exchange, "'name'", text_of(body, "name"), model.name, sizeof model.name));
    /* Such a snapshot would become the start of other people's sandboxes. */
    if (!strcmp(model.name, BASE_TEMPLATE) || !strcmp(model.name, INTERPRETER_TEMPLATE))
        return exchange_fail(exchange, 400, "'%s' is the name of a default template", model.name);
    memcpy(model.source, model.id, sizeof model.source);
    glovebox_error error;
    cJSON *snapshot = make_copy(sandbox, &model, false, &error);
    return snapshot ? exchange_reply_json(exchange, 201, snapshot) : exchange_fail_with(exchange, &error);
}
