#include "host/store/settings.h"

#include "base/scope.h"
#include "host/policy/json.h"

#include <stdio.h>
#include <string.h>

enum { SETTINGS_VERSION = 1 };

static int read_strings(const cJSON *json, const char *key, struct strings *list)
{
    const cJSON *array = cJSON_GetObjectItemCaseSensitive(json, key);
    if (!cJSON_IsArray(array))
        return -EBADMSG;
    for (const cJSON *item = array->child; item; item = item->next)
        TRY(cJSON_IsString(item) ? strings_add(list, "%s", item->valuestring) : -EBADMSG);
    return 0;
}

/* In milliseconds, which a double holds exactly, with null for NEVER. */
static int read_time(const cJSON *json, const char *key, nanoseconds *time)
{
    const nanoseconds most = NEVER / MILLISECOND;
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(json, key);
    *time = NEVER;
    if (cJSON_IsNull(item))
        return 0;
    if (!cJSON_IsNumber(item) || item->valuedouble < 0 || item->valuedouble > (double)most)
        return -EBADMSG;
    *time = (nanoseconds)item->valuedouble * MILLISECOND;
    return 0;
}

static int read_members(const cJSON *json, struct settings *settings)
{
    const char *template = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(json, "template"));
    const cJSON *version = cJSON_GetObjectItemCaseSensitive(json, "version");
    if (cJSON_IsNumber(version) && version->valueint > SETTINGS_VERSION)
        return -EPROTO;
    if (!cJSON_IsNumber(version) || !template)
        return -EBADMSG;
    snprintf(settings->template, sizeof settings->template, "%s", template);
    TRY(read_strings(json, "options", &settings->options));
    TRY(read_strings(json, "metadata", &settings->metadata));
    TRY(read_time(json, "created_ms", &settings->created));
    TRY(read_time(json, "expires_ms", &settings->expires));
    return read_time(json, "idle_ms", &settings->idle);
}

int settings_read(int folder, const char *name, struct settings *settings, struct problem *problem)
{
    *settings = (struct settings){0};
    AUTO_FREE char *text = NULL;
    int result = store_read(folder, SETTINGS_FILE, &text);
    AUTO_JSON json = result < 0 ? NULL : cJSON_ParseWithOpts(text, NULL, true);
    if (!result)
        result = read_members(json, settings);
    if (!result)
        return 0;
    settings_free(settings);
    const char *cause = result == -EPROTO    ? "it was written by a later version of Glovebox"
                        : result == -EBADMSG ? "it is damaged"
                                             : strerror(-result);
    return FAILURE(problem, -EBADMSG, "cannot read " SETTINGS_FILE " of sandbox %s: %s", name, cause);
}

static bool add_strings(cJSON *json, const char *key, const struct strings *list)
{
    cJSON *array = cJSON_AddArrayToObject(json, key);
    for (size_t i = 0; array && i < list->count; i++)
        if (!cJSON_AddItemToArray(array, cJSON_CreateString(list->items[i])))
            return false;
    return array;
}

static bool add_time(cJSON *json, const char *key, nanoseconds time)
{
    nanoseconds milliseconds = time / MILLISECOND;
    return time == NEVER ? cJSON_AddNullToObject(json, key)
                         : cJSON_AddNumberToObject(json, key, (double)milliseconds);
}

int settings_write(int folder, const struct settings *settings, bool durable)
{
    AUTO_JSON json = cJSON_CreateObject();
    bool whole = json && cJSON_AddNumberToObject(json, "version", SETTINGS_VERSION) &&
                 add_strings(json, "options", &settings->options) &&
                 add_strings(json, "metadata", &settings->metadata) &&
                 cJSON_AddStringToObject(json, "template", settings->template) &&
                 add_time(json, "created_ms", settings->created) &&
                 add_time(json, "expires_ms", settings->expires) && add_time(json, "idle_ms", settings->idle);
    AUTO_FREE char *text = whole ? cJSON_Print(json) : NULL;
    return text ? store_write(folder, SETTINGS_FILE, text, durable) : -ENOMEM;
}

void settings_free(struct settings *settings)
{
    strings_free(&settings->options);
    strings_free(&settings->metadata);
    *settings = (struct settings){0};
}
