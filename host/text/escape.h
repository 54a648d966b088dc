/* Makes text that someone else chose safe to show. */
#pragma once

#include <stddef.h>

enum escape_mode {
    ESCAPE_FOR_JSON,     /* only what is not UTF-8, since JSON has escapes of its own for the rest */
    ESCAPE_FOR_TERMINAL, /* also control characters, and those that reorder or break a line */
};

/* A copy in valid UTF-8, with each offending byte as \xNN. The caller frees it. NULL when memory is short. */
char *escape_text(const char *text, enum escape_mode mode);

/* A copy of one line of valid JSON that means the same, with the characters that a terminal would act on as
 * \uNNNN. The caller frees it. NULL when memory is short. */
char *escape_json_controls(const char *json);

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* Copies bytes with that character for each NUL or byte that is not UTF-8, and gives the NUL that it adds. */
char *copy_as_text(char *end, const char *bytes, size_t size);
