#pragma once

#include "base/macros.h"

#define BASE64_LENGTH(size) (((size) + 2) / 3 * 4)

/* Writes BASE64_LENGTH(size) characters and a NUL. */
void base64_encode(const void *data, size_t size, char *out);

/* Takes the standard alphabet or the one for URLs, with or without padding. `out` has room for as many bytes
 * as `text` has, and may be `text`. Gives the count of bytes, or -EINVAL. */
long base64_decode(const char *text, size_t length, void *out);
