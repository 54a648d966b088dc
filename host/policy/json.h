/* Reads a JSON file that an operator wrote, more strictly than cJSON does alone. */
#pragma once

#include "host/text/json.h"
#include "host/text/problem.h"

#define JSON_FILE_MAX MIB

/* The caller owns the result. No string in it has lost its end to a NUL. For messages, `kind`
 * says what the file holds, and `least` is the shortest one that is valid. */
int json_read_file(const char *path, const char *kind, const char *least, cJSON **json,
                   struct problem *problem);

/* The same for text that has a NUL after it. `path` names it in messages. */
int json_parse(const char *text, size_t size, const char *path, const char *kind, const char *least,
               cJSON **json, struct problem *problem);
