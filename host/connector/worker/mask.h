/* Hides a secret that an origin echoes, with as many asterisks, so that lengths stay true. */
#pragma once

#include "base/macros.h"

void mask_text(const char *secret, char *text, size_t size);

/* A stream holds back only an ending that could begin the secret. That is never a newline, so a line or an
 * event goes on as soon as it is whole. */
struct mask {
    const char *secret;
    size_t held; /* these bytes are the start of the secret; they are due when the stream ends */
};

/* Returns how many bytes of `out` may go on. `out` has room for the piece and for the secret. */
size_t mask_piece(struct mask *mask, const char *piece, size_t size, char *out);
