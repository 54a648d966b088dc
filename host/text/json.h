/* Builds JSON from raw text and exact counts. These give false or NULL when memory is short, or when the
 * object or array is NULL. */
#pragma once

#include "host/text/strings.h"

#include <cjson/cJSON.h>

static inline void json_release(cJSON **json)
{
    cJSON_Delete(*json);
}

#define AUTO_JSON CLEANUP(json_release) cJSON *

bool json_add_text(cJSON *object, const char *key, const char *text);
bool json_add_text_or_null(cJSON *object, const char *key, const char *text); /* null if it is empty */
bool json_add_count(cJSON *object, const char *key, uint64_t count);

cJSON *json_append_object(cJSON *array);
bool json_append_texts(cJSON *array, const struct strings *texts);

/* One line that is safe to show on a terminal, with its newline. The caller frees it. */
char *json_print_line(const cJSON *tree);
