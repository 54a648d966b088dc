/* What a guest wrote, as JSON in ASCII. Older clients of E2B's decode each piece of a reply by itself, and
 * would spoil a character that the network had split. */
#pragma once

#include "base/macros.h"

/* A stream of text, of which a piece may end inside a character. Zeroed, it is at its start. */
struct text_stream {
    char held[4];
    size_t held_size;
};

#define TEXT_STREAM_ROOM(size) (((size) + 3) * (sizeof "\\uNNNN" - 1) + 1)

/* Writes the inside of a JSON string and a NUL, and gives its length. `out` has TEXT_STREAM_ROOM(size). Each
 * byte that is not UTF-8 becomes U+FFFD. A piece of no bytes ends the stream. */
size_t text_stream_quote(struct text_stream *stream, const char *data, size_t size, char *out);
