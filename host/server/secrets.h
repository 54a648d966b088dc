/* Keys, tokens and ids that cannot be guessed. */
#pragma once

#include "base/macros.h"

enum { ID_BYTES = 2 + 32 + 1, TOKEN_BYTES = 4 + 40 + 1 };

/* Fills `text` with the prefix, random hexadecimal digits and a NUL. */
void make_secret(char *text, size_t size, const char *prefix);

/* It takes a time that depends only on the length of `offered`, which may be NULL. `secret` is not empty. */
bool secret_matches(const char *secret, const char *offered);
