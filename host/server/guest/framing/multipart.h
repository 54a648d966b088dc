/* Reads a multipart/form-data body as it arrives, in pieces of any size. It holds one part's headers, and
 * none of the contents. */
#pragma once

#include "base/macros.h"

enum { MULTIPART_BOUNDARY_MAX = 70, MULTIPART_HEADERS_MAX = 16384 };

/* A callback gives false to stop the reading. `filename` is NULL if the part has none. */
struct multipart_sink {
    bool (*begin)(void *state, const char *name, const char *filename);
    bool (*take)(void *state, const char *data, size_t size);
    bool (*end)(void *state);
};

enum multipart_phase {
    MULTIPART_PREAMBLE,
    MULTIPART_HEADERS,
    MULTIPART_CONTENTS,
    MULTIPART_DONE,
    MULTIPART_STOPPED,
};

struct multipart {
    const struct multipart_sink *sink;
    void *state;
    enum multipart_phase phase;
    const char *fault; /* why the body is malformed, or NULL */
    char delimiter[sizeof "\r\n--" + MULTIPART_BOUNDARY_MAX];
    size_t matched; /* bytes of the delimiter that the last piece ended with */
    size_t headers_size;
    char headers[MULTIPART_HEADERS_MAX + 1]; /* from the end of the delimiter */
};

/* Each gives false once there is a fault, or the sink has stopped it. */
bool multipart_start(struct multipart *reader, const char *content_type, const struct multipart_sink *sink,
                     void *state);
bool multipart_feed(struct multipart *reader, const char *data, size_t size);
bool multipart_finish(struct multipart *reader);
