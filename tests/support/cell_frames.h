/* Reads a runner's output in pieces, for the unit test and the fuzz target. */
#pragma once

#include "host/cells/frames.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CELL_MARK "\0\377glove\376"
#define CELL_ID "0123456789abcdef"

/* Output as it is, each message as <Ktext>, and <!> where the stream stops as malformed. The caller frees it.
 */
static inline char *transcribe_frames(const char *stream, size_t stream_size, size_t first_piece,
                                      size_t later_pieces, size_t *transcript_size)
{
    char *transcript = NULL;
    FILE *out = open_memstream(&transcript, transcript_size);
    struct frames frames = {0};
    memcpy(frames.cell, CELL_ID, CELL_ID_DIGITS);
    enum frame_kind kind = FRAME_NONE;
    for (size_t at = 0, step; at < stream_size && kind != FRAME_MALFORMED; at += step) {
        step = MIN(at ? later_pieces : first_piece, stream_size - at);
        /* Alone, so that a sanitizer sees a read past its end. */
        char *piece = memcpy(malloc(step), stream + at, step);
        frames_give(&frames, piece, step);
        const char *data;
        size_t size;
        while ((kind = frames_next(&frames, &data, &size)) && kind != FRAME_MALFORMED) {
            if (kind == FRAME_OUTPUT)
                fwrite(data, 1, size, out);
            else
                fprintf(out, "<%c%s>", kind, data);
        }
        free(piece);
    }
    fputs(kind == FRAME_MALFORMED ? "<!>" : "", out);
    frames_free(&frames);
    fclose(out);
    return transcript;
}
