/* What the sniffer's readers share.
 *
 * A reader takes some of the bytes that it is offered and returns how many, or -1 after a refusal. It keeps
 * what it must remember, and says through `holding` whether the bytes so far may go upstream. */
#pragma once

#include "host/policy/sniff.h"

#define SCAN_HOLD_MAX (128 * KIB)

/* A zeroed buffer is empty. */
struct buffer {
    char *bytes;
    size_t size, capacity;
};

enum scan_protocol { SCAN_OPENING, SCAN_TLS, SCAN_HTTP, SCAN_OTHER };

struct scan {
    sniffer_judge *allowed;
    void *state;
    enum scan_protocol protocol; /* whose reader gets the next byte */
    bool holding;
    bool switched; /* an Upgrade or CONNECT has passed, and the server may have refused it */
    char offence[EGRESS_NAME_BYTES];
};

/* Each returns -1 after recording the offence. */
int scan_refuse(struct scan *scan, const char *offence);
int scan_judge(struct scan *scan, const char *text, size_t length);
int scan_keep(struct scan *scan, struct buffer *buffer, const char *data, size_t size);

/* True for the characters of an HTTP method or header name. */
bool is_token_byte(uint8_t byte);
