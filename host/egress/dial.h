/* Reaches an allowed name: it looks the name up, vets the addresses and tries them in turn, or asks the proxy
 * for a tunnel. A pinned name is neither looked up nor vetted, and goes direct. */
#pragma once

#include "host/egress/gateway.h"

enum { DIAL_ATTEMPTS = 2 }; /* under way at once */

struct dial {
    struct gateway *gateway;
    const char *name;
    uint16_t port;
    /* With a connected, non-blocking socket to keep, or a negative errno. It may free the dial. */
    void (*done)(struct dial *dial, int result);

    struct lookup lookup;
    struct addresses addresses;
    size_t tried;
    const struct proxy *proxy; /* set once the addresses are the proxy's */
    int error;                 /* what it fails with when the deadline comes */
    struct timer deadline, stagger;
    struct attempt {
        struct watch watch;
        struct dial *dial; /* NULL while the slot is free */
    } attempts[DIAL_ATTEMPTS];
    struct proxy_answer answer;
};

/* `dial` is zeroed but for its first four fields. `done` is called later, from the loop. */
void dial_start(struct dial *dial);

/* `done` will not be called. May be called again. */
void dial_cancel(struct dial *dial);
