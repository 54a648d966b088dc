/* Shows the library's JSON to a person. Each function gives the exit status. */
#pragma once

#include "host/text/strings.h"

enum cell_kind { CELL_TEXT, CELL_SIZE, CELL_DATE };

enum { MAX_COLUMNS = 8 };

struct column {
    const char *heading, *key;
    enum cell_kind kind;
};

/* An array of objects. The columns end with one that has no heading. */
int print_table(const char *json, const struct column *columns);

/* An array of strings. */
int print_lines(const char *json);
