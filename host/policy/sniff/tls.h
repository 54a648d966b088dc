/* Follows a client's TLS records, and judges the server names of every ClientHello sent in the clear. */
#pragma once

#include "host/policy/sniff/scan.h"

enum { TLS_HEADER_BYTES = 5 };

/* A zeroed reader is at the start of a stream. */
struct tls {
    uint8_t header[TLS_HEADER_BYTES];
    size_t header_size;
    size_t remaining;       /* of the current record */
    struct buffer messages; /* handshake bytes that are not yet judged, without their record headers */
    bool greeted, cipher_changed, finished;
};

enum tls_likeness { TLS_UNLIKE, TLS_POSSIBLE, TLS_CERTAIN };

/* Whether a stream that starts so is TLS. Six bytes always settle it. `size` is not 0. */
enum tls_likeness tls_likeness(const uint8_t *lead, size_t size);

long tls_read(struct tls *tls, struct scan *scan, const char *data, size_t size);
