/* Follows the HTTP/1 requests of a connection, and judges the hosts that each names. Whatever two servers
 * could read in two ways is refused, so that no request can hide in another. */
#pragma once

#include "host/policy/sniff/scan.h"

enum http_stage {
    HTTP_REQUEST_LINE,
    HTTP_HEADERS,
    HTTP_BODY,
    HTTP_CHUNK_SIZE,
    HTTP_CHUNK,
    HTTP_CHUNK_END,
    HTTP_TRAILERS,
};

struct http_request {
    enum http_stage stage;
    uint64_t remaining; /* of the body or the chunk */
    bool old_version, connect, upgrade, has_host, has_length, chunked;
};

/* A zeroed reader is at the start of a request. */
struct http {
    struct http_request request;
    struct buffer line;
};

long http_read(struct http *http, struct scan *scan, const char *data, size_t size);
