/* Each message of a Connect stream is in an envelope: a byte of flags, a length of four bytes, and JSON. */
#pragma once

#include "base/macros.h"

enum { ENVELOPE_HEAD_BYTES = 5 };
enum envelope_flag { ENVELOPE_MESSAGE, ENVELOPE_COMPRESSED, ENVELOPE_LAST };

void envelope_write_head(char head[ENVELOPE_HEAD_BYTES], enum envelope_flag flag, uint32_t size);

/* NULL if the body is exactly one plain message, which then follows the head. Otherwise, what is wrong. */
const char *envelope_check(const char *body, size_t size);
