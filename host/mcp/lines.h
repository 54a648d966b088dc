/* Splits a stream into lines of JSON, in bounded memory, and finds what cJSON must never be given. */
#pragma once

#include "base/macros.h"

enum {
    LINE_MAX_BYTES = 16 << 20,
    LINE_MAX_DEPTH = 64,
    LINE_MAX_VALUES = 10000,
    LINE_OUTLINE_BYTES = 1024,
};

enum line_fault { LINE_SOUND, LINE_TOO_LONG, LINE_TOO_DEEP, LINE_TOO_MANY_VALUES };

/* A zeroed one is empty. */
struct line {
    char *text; /* with a NUL after it; NULL if there is a fault or `size` is 0 */
    size_t size, capacity;
    enum line_fault fault;
    /* The line with each inner object and array emptied. It has the id of a request that cannot be parsed. */
    char outline[LINE_OUTLINE_BYTES];
    size_t outline_size, depth, values;
    bool in_string, escaped, complete;
};

/* Takes bytes up to the end of the line, and gives how many. Free a complete line before adding to it. */
size_t line_add(struct line *line, const char *data, size_t size);

/* Leaves it empty. */
void line_free(struct line *line);
