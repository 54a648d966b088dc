/* Tells from a stream's first bytes whether it is TLS, HTTP or something else.
 *
 * It holds nothing back, since another protocol's short message may be waiting for a reply. That is safe
 * because it knows TLS and HTTP before a server could act on them. After an Upgrade or CONNECT it never
 * settles on something else: it watches every line, in case the server is still reading requests. */
#pragma once

#include "host/policy/sniff/scan.h"

struct first_line {
    unsigned words;   /* counted no further than 4 */
    unsigned version; /* how much of the current word looks like an HTTP version */
    bool in_word;
    bool slashed; /* the second word has had a slash */
    bool unfit;   /* it cannot be a well-formed request line, so it is not kept */
};

/* A zeroed opening is at the start of a stream. */
struct opening {
    uint8_t lead[6]; /* a record header and a message type, if this is TLS */
    size_t lead_size;
    bool not_tls;
    struct first_line line;
    struct buffer seen; /* once the protocol is TLS or HTTP, the bytes that its reader must be given first */
};

long opening_read(struct opening *opening, struct scan *scan, const char *data, size_t size);
