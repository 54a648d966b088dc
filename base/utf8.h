/* Reading text that someone else chose. */
#pragma once

#include "base/macros.h"

/* The length of the valid sequence that starts `text`, or 0 if there is none. `size` is not 0. */
size_t utf8_decode(const char *text, size_t size, uint32_t *point);

/* True for control characters, and for those that reorder or break a line. */
bool utf8_is_control(uint32_t point);
