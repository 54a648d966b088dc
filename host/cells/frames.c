#include "host/cells/frames.h"

#include "host/cells/shapes.h"

#include <stdlib.h>
#include <string.h>

/* Only its first byte is a NUL, so a failed match hides no other. */
static const char mark[] = "\0\377glove\376";

enum {
    MARK_BYTES = sizeof mark - 1,
    KIND_AT = MARK_BYTES + CELL_ID_DIGITS,
    SIZE_DIGITS = 4,
    HEADER_BYTES = KIND_AT + 1 + SIZE_DIGITS,
    FRAME_MORE = '+',
};

/* Whether the frame has reached this size. */
static bool fill(struct frames *frames, size_t size)
{
    size_t step = MIN(frames->left, size - MIN(size, frames->frame_size));
    if (step) {
        memcpy(frames->frame + frames->frame_size, frames->next, step);
        frames->frame_size += step;
        frames->next += step;
        frames->left -= step;
    }
    return frames->frame_size >= size;
}

/* Up to the first place that a mark could start, even if it ends in what comes later. */
static size_t plain_bytes(const char *data, size_t size)
{
    const char *whole = memmem(data, size, mark, MARK_BYTES);
    if (whole)
        return (size_t)(whole - data);
    for (size_t tail = MIN(size, MARK_BYTES - 1); tail; tail--)
        if (memcmp(data + size - tail, mark, tail) == 0)
            return size - tail;
    return size;
}

static long declared_size(const struct frames *frames)
{
    static const char digits[] = "0123456789abcdef";
    long size = 0;
    for (size_t i = KIND_AT + 1; i < HEADER_BYTES; i++) {
        const char *digit = memchr(digits, frames->frame[i], sizeof digits - 1);
        if (!digit)
            return -1;
        size = size * 16 + (digit - digits);
    }
    return size <= FRAME_PIECE ? size : -1;
}

static bool append(struct frames *frames, const char *data, size_t size)
{
    size_t needed = frames->message_size + size + 1;
    if (needed > FRAME_MESSAGE_MAX)
        return false;
    if (needed > frames->message_capacity) {
        char *larger = realloc(frames->message, 2 * needed);
        if (!larger)
            return false;
        frames->message = larger;
        frames->message_capacity = 2 * needed;
    }
    *(char *)mempcpy(frames->message + frames->message_size, data, size) = '\0';
    frames->message_size += size;
    return true;
}

static enum frame_kind take_frame(struct frames *frames, const char **data, size_t *size)
{
    size_t piece = frames->frame_size - HEADER_BYTES;
    char kind = frames->frame[KIND_AT];
    frames->frame_size = 0;
    if (memcmp(frames->frame + MARK_BYTES, frames->cell, CELL_ID_DIGITS) != 0)
        return FRAME_NONE;
    if (!append(frames, frames->frame + HEADER_BYTES, piece))
        return FRAME_MALFORMED;
    *data = frames->message;
    *size = frames->message_size;
    if (kind != FRAME_MORE || !piece)
        frames->message_size = 0;
    if (kind == FRAME_MORE)
        return FRAME_NONE;
    return message_has_shape(kind, *data, *size, &frames->values) ? (enum frame_kind)kind : FRAME_MALFORMED;
}

static enum frame_kind step(struct frames *frames, const char **data, size_t *size)
{
    *data = frames->next;
    *size = frames->frame_size ? 0 : plain_bytes(frames->next, frames->left);
    if (*size) {
        frames_give(frames, frames->next + *size, frames->left - *size);
        return FRAME_OUTPUT;
    }
    while (frames->frame_size < MARK_BYTES && frames->left) {
        if (*frames->next != mark[frames->frame_size]) {
            *data = mark;
            *size = frames->frame_size;
            frames->frame_size = 0;
            return FRAME_OUTPUT;
        }
        fill(frames, frames->frame_size + 1);
    }
    if (!fill(frames, HEADER_BYTES))
        return FRAME_NONE;
    long piece = declared_size(frames);
    if (piece < 0) {
        frames->frame_size = 0;
        return FRAME_MALFORMED;
    }
    return fill(frames, HEADER_BYTES + (size_t)piece) ? take_frame(frames, data, size) : FRAME_NONE;
}

enum frame_kind frames_next(struct frames *frames, const char **data, size_t *size)
{
    enum frame_kind kind = FRAME_NONE;
    while (!kind && frames->left)
        kind = step(frames, data, size);
    return kind;
}

void frames_free(struct frames *frames)
{
    free(frames->message);
    *frames = (struct frames){0};
}
