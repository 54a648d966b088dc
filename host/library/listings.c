/* The JSON in which the library describes lasting sandboxes. */
#include "base/scope.h"
#include "host/keeper/sandboxes.h"
#include "host/library/error.h"
#include "host/library/json.h"

#include <string.h>

static bool add_date(cJSON *object, const char *key, nanoseconds date)
{
    if (date == 0 || date == NEVER)
        return cJSON_AddNullToObject(object, key);
    nanoseconds milliseconds = date / MILLISECOND;
    return cJSON_AddNumberToObject(object, key, (double)milliseconds / 1000);
}

static bool add_metadata(cJSON *item, const struct strings *metadata)
{
    cJSON *object = cJSON_AddObjectToObject(item, "metadata");
    bool added = object;
    for (size_t i = 0; added && i < metadata->count; i++) {
        AUTO_FREE char *key = escape_text(metadata->items[i], ESCAPE_FOR_JSON);
        char *value = key;
        if (!key)
            return false;
        strsep(&value, "=");
        cJSON_DeleteItemFromObjectCaseSensitive(object, key);
        added = cJSON_AddStringToObject(object, key, value ? value : "");
    }
    return added;
}

static const char *state_name(const struct sandbox_info *info)
{
    if (info->problem.status)
        return "damaged";
    if (info->awake)
        return "awake";
    return info->interrupted ? "interrupted" : "asleep";
}

static bool describe_sandbox(cJSON *item, const struct sandbox_info *info)
{
    static const char *const ownerships[] = {
        [OWNER_NONE] = "", [OWNER_REMOVES] = "removes", [OWNER_PAUSES] = "pauses"};
    const struct settings *settings = &info->settings;
    return json_add_text(item, "name", info->name) && json_add_text(item, "state", state_name(info)) &&
           (!info->problem.status || json_add_text(item, "error", info->problem.message)) &&
           json_add_text_or_null(item, "template", settings->template) &&
           json_add_text_or_null(item, "ownership", ownerships[info->ownership]) &&
           cJSON_AddBoolToObject(item, "owned", info->owned) &&
           add_date(item, "created", settings->created) && add_date(item, "expires", settings->expires) &&
           add_date(item, "saved", info->saved) && json_add_count(item, "stored_bytes", info->stored_bytes) &&
           json_add_count(item, "memory_limit_bytes", info->limits.memory) &&
           json_add_count(item, "cpus", info->limits.cpus) &&
           json_add_count(item, "memory_bytes", info->memory) &&
           json_add_count(item, "cpu_ms", (uint64_t)(info->cpu / MILLISECOND)) &&
           json_add_count(item, "commands", info->jobs) && json_add_count(item, "clients", info->visits) &&
           json_add_count(item, "keeper_pid", (uint32_t)info->keeper_pid) &&
           json_add_count(item, "sentry_pid", (uint32_t)info->sentry_pid) &&
           json_append_texts(cJSON_AddArrayToObject(item, "options"), &settings->options) &&
           add_metadata(item, &settings->metadata);
}

int glovebox_sandbox_inspect(const char *name, char **json, glovebox_error *error)
{
    *json = NULL;
    struct problem problem = {0};
    struct sandbox_info info;
    TRY(error_from(error, sandbox_inspect((struct sandbox_name){NULL, name}, &info, &problem), &problem));
    cJSON *item = cJSON_CreateObject();
    bool whole = describe_sandbox(item, &info);
    sandbox_info_free(&info);
    return json_give(item, whole, json, error);
}

int glovebox_sandbox_list(char **json, glovebox_error *error)
{
    *json = NULL;
    struct problem problem = {0};
    struct sandbox_list list;
    TRY(error_from(error, sandboxes_list(NULL, &list, &problem), &problem));
    cJSON *array = cJSON_CreateArray();
    bool whole = true;
    for (size_t i = 0; whole && i < list.count; i++)
        whole = describe_sandbox(json_append_object(array), &list.items[i]);
    sandbox_list_free(&list);
    return json_give(array, whole, json, error);
}

int glovebox_sandbox_checkpoints(const char *name, char **json, glovebox_error *error)
{
    *json = NULL;
    struct problem problem = {0};
    AUTO_FREE struct checkpoint_info *items = NULL;
    size_t count = 0;
    int result = sandbox_checkpoints((struct sandbox_name){NULL, name}, &items, &count, &problem);
    TRY(error_from(error, result, &problem));
    cJSON *array = cJSON_CreateArray();
    bool whole = true;
    for (size_t i = 0; whole && i < count; i++) {
        cJSON *item = json_append_object(array);
        whole = json_add_text(item, "label", items[i].label) && add_date(item, "saved", items[i].saved) &&
                json_add_count(item, "bytes", items[i].bytes);
    }
    return json_give(array, whole, json, error);
}

int glovebox_sandbox_verify(const char *name, char **json, glovebox_error *error)
{
    *json = NULL;
    struct problem problem = {0};
    CLEANUP(strings_free) struct strings findings = {0};
    int result = sandbox_verify((struct sandbox_name){NULL, name}, &findings, &problem);
    if (result >= 0 || result == -EBADMSG) {
        cJSON *array = cJSON_CreateArray();
        TRY(json_give(array, json_append_texts(array, &findings), json, error));
    }
    return error_from(error, result, &problem);
}
