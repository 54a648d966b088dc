/* Each message of a Connect stream is in an envelope: a byte of flags, a length of four bytes, and JSON. */
#pragma once

#include "base/macros.h"

enum { ENVELOPE_HEAD_BYTES = 5 };
enum envelope_flag { ENVELOPE_MESSAGE, ENVELOPE_COMPRESSED, ENVELOPE_LAST };

void envelope_write_head(char head[ENVELOPE_HEAD_BYTES], enum envelope_flag flag, uint32_t size);

/* NULL if the body is exactly one plain message, which then follows the head. Otherwise, what is wrong. */
const char *envelope_check(const char *body, size_t size);

/* Reads a client's stream of plain messages as it arrives. Zeroed but for `most`, it is ready. */
struct envelope_reader {
    size_t most; /* bytes in a message */
    char head[ENVELOPE_HEAD_BYTES];
    size_t taken; /* of the present envelope; 0 between them */
    char *message;
    size_t size;
    const char *fault;
};

/* Uses bytes up to the end of a message, and moves `*data` past them. True if the message is then whole, with
 * a NUL after it, until the next call. False if the bytes ran out, or there is a fault. */
bool envelope_read(struct envelope_reader *reader, const char **data, size_t *size);
void envelope_reader_free(struct envelope_reader *reader);
