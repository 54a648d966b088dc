/* The rows behind options.h. */
#pragma once

#include "host/job/options.h"

enum value_kind { SWITCH, TEXT, LIST, ASSIGNMENT, SIZE, TIME, COUNT, PLATFORM };

/* How a value names a file on the host. */
enum value_path {
    NO_PATH,
    PATH,
    PATH_OR_COMMAND, /* a path only if it has a slash */
    PATH_PAIR,       /* HOST[:GUEST] */
};

struct option_row {
    const char *name, *placeholder;
    enum value_kind kind;
    size_t offset;   /* in struct request */
    unsigned scopes; /* enum option_scope bits */
    const char *help;
    enum value_path path;
    uint64_t least, most; /* `most` is for a COUNT */
};

/* It ends with a row that has no name. */
extern const struct option_row option_rows[];

static inline uint64_t option_bit(const struct option_row *row)
{
    return (uint64_t)1 << (row - option_rows);
}
