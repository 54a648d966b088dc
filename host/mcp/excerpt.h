/* The start and the end of a stream of any length, as text for a model. */
#pragma once

#include "base/macros.h"

struct excerpt {
    char *bytes; /* the first half of the limit, and then a ring with the latest half */
    size_t half;
    uint64_t total;
};

struct excerpt excerpt_create(size_t limit);
void excerpt_free(struct excerpt *excerpt);
void excerpt_add(struct excerpt *excerpt, const void *data, size_t size);

/* Adds text that starts on a line of its own. */
void excerpt_add_line(struct excerpt *excerpt, const char *text);

/* UTF-8 for the caller to free, with U+FFFD for each NUL or stray byte, and a line that counts what is left
 * out. */
char *excerpt_text(const struct excerpt *excerpt);

/* `size`, less the bytes of a character that is unfinished there. */
size_t whole_characters(const char *bytes, size_t size);
