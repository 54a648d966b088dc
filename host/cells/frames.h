/* Parts a runner's standard output into what a cell printed and what the runner says. runner/wire.py has the
 * protocol. All of it is the guest's to forge. */
#pragma once

#include "base/macros.h"

enum { CELL_ID_DIGITS = 16, FRAME_PIECE = 4000, FRAME_MESSAGE_MAX = 64 << 20 };

enum frame_kind {
    FRAME_NONE = 0, /* all that was given has been used */
    FRAME_OUTPUT = 1,
    FRAME_MALFORMED = 2, /* and nothing more can be trusted to be in step */
    FRAME_BEGIN = 'B',
    FRAME_RESULT = 'R',
    FRAME_CALL = 'C',
    FRAME_ERROR = 'X',
    FRAME_END = 'E',
};

/* Zeroed, it is ready. */
struct frames {
    char cell[CELL_ID_DIGITS]; /* other cells' messages are dropped */
    const char *next;          /* what has been given and not used */
    size_t left;

    char frame[32 + FRAME_PIECE]; /* as much of one as has come */
    size_t frame_size;
    char *message;
    size_t message_size, message_capacity;
    size_t values; /* about how many the last whole message has */
};

/* The bytes stay the caller's, and must last until frames_next gives FRAME_NONE. */
static inline void frames_give(struct frames *frames, const char *data, size_t size)
{
    frames->next = data;
    frames->left = size;
}

/* The bytes last until the next call. A message is a JSON object of the right shape for its kind, in
 * printable ASCII and with a NUL after it. */
enum frame_kind frames_next(struct frames *frames, const char **data, size_t *size);

void frames_free(struct frames *frames);
