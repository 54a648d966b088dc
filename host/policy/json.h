/* Reads a JSON file that an operator wrote, more strictly than cJSON does alone. */
#pragma once

#include "host/text/problem.h"

#include <cJSON.h>

#define JSON_FILE_MAX MIB

static inline void json_release(cJSON **json)
{
    cJSON_Delete(*json);
}

#define AUTO_JSON CLEANUP(json_release) cJSON *

/* The caller owns the result. No string in it has lost its end to a NUL. For messages, `kind`
 * says what the file holds, and `least` is the shortest one that is valid. */
int json_read_file(const char *path, const char *kind, const char *least, cJSON **json,
                   struct problem *problem);

/* The same for text that has a NUL after it. `path` names it in messages. */
int json_parse(const char *text, size_t size, const char *path, const char *kind, const char *least,
               cJSON **json, struct problem *problem);
