/* What each of the runner's messages may hold. */
#pragma once

#include "base/macros.h"

/* `text` has a NUL after it. `kind` may be anything. Sets about how many values a parser will make of it. */
bool message_has_shape(char kind, const char *text, size_t size, size_t *values);
