#include "host/text/json.h"

#include "base/scope.h"
#include "host/text/escape.h"

#include <stdio.h>

bool json_add_text(cJSON *object, const char *key, const char *text)
{
    AUTO_FREE char *escaped = escape_text(text, ESCAPE_FOR_JSON);
    return escaped && cJSON_AddStringToObject(object, key, escaped);
}

bool json_add_text_or_null(cJSON *object, const char *key, const char *text)
{
    return text[0] ? json_add_text(object, key, text) : cJSON_AddNullToObject(object, key) != NULL;
}

/* cJSON's own numbers are doubles. */
bool json_add_count(cJSON *object, const char *key, uint64_t count)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%lu", count);
    return cJSON_AddRawToObject(object, key, digits);
}

static cJSON *append(cJSON *array, cJSON *item)
{
    if (cJSON_AddItemToArray(array, item))
        return item;
    cJSON_Delete(item);
    return NULL;
}

cJSON *json_append_object(cJSON *array)
{
    return append(array, cJSON_CreateObject());
}

bool json_append_texts(cJSON *array, const struct strings *texts)
{
    bool added = array;
    for (size_t i = 0; added && i < texts->count; i++) {
        AUTO_FREE char *escaped = escape_text(texts->items[i], ESCAPE_FOR_JSON);
        added = escaped && append(array, cJSON_CreateString(escaped));
    }
    return added;
}

char *json_print_line(const cJSON *tree)
{
    AUTO_FREE char *json = cJSON_PrintUnformatted(tree);
    AUTO_FREE char *escaped = json ? escape_json_controls(json) : NULL;
    char *line;
    return escaped && asprintf(&line, "%s\n", escaped) >= 0 ? line : NULL;
}
