/* The guest's HTTP request, parsed strictly: whatever two parsers might read differently is refused. Nothing
 * of its framing goes upstream, since libcurl writes a new request from these parts. All of it is pure. */
#pragma once

#include "host/connector/binding.h"

enum { HEAD_BYTES = 64 * 1024, HEADERS_MAX = 128 };

enum body_state {
    BODY_DONE,
    BODY_PLAIN,
    BODY_SIZE_START,
    BODY_SIZE,
    BODY_EXTENSION,
    BODY_SIZE_END,
    BODY_CHUNK,
    BODY_CHUNK_RETURN,
    BODY_CHUNK_END,
    BODY_TRAILER_START,
    BODY_TRAILER,
    BODY_TRAILER_END,
    BODY_LAST_END,
};

struct body {
    enum body_state state;
    uint64_t remaining; /* of the body, or of the chunk */
    size_t framing;     /* bytes since the last data */
};

struct http_header {
    const char *name, *value;
};

struct http_request {
    const char *method, *target;
    struct http_header headers[HEADERS_MAX];
    size_t header_count;
    bool has_length, chunked, expects_continue;
    bool old_version; /* HTTP/1.0 */
    bool last;        /* the connection closes after the reply */
    struct body body;
};

/* The size of the head that starts `data`, or 0 if its end has not come. */
size_t http_head_size(const char *data, size_t size);

/* NULL, or what is malformed. The request points into `head`, which is cut up in place. */
const char *http_request_parse(struct http_request *request, char *head, size_t size);

/* False for the headers that stay behind: the guest's own copy of the secret's, those of this hop, and those
 * that would change the method, path or host after they were checked. */
bool http_request_forwards(const struct http_request *request, const struct binding *binding,
                           const char *name);

/* Consumes input from `*at` on, and stops at the body's end. Returns how much data it put in `out`, or
 * -EPROTO. */
long body_decode(struct body *body, const char **at, const char *end, char *out, size_t capacity);

/* The value of a Content-Length header, or -1. */
int64_t http_length(const char *value);
