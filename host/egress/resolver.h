/* Looks names up with c-ares, on the event loop. A name is asked for exactly as given, with no search list.
 * Nothing is started until the first lookup. */
#pragma once

#include "base/loop.h"
#include "host/egress/endpoint.h"

enum { MAX_ADDRESSES = 32, RESOLVER_SOCKETS = 16 };

struct addresses {
    size_t count;
    struct in6_addr items[MAX_ADDRESSES];
};

struct resolver {
    struct loop *loop;
    const struct endpoint *server; /* with port 0 for the host's own */

    struct ares_channeldata *channel;
    size_t pending;
    struct timer timer;
    struct resolver_socket {
        struct watch watch;
        struct resolver *resolver; /* NULL while the slot is free */
    } sockets[RESOLVER_SOCKETS];
};

struct lookup {
    /* With 0 and at least one address, IPv4 and IPv6 in turn; or with the error for a connect. */
    void (*done)(struct lookup *lookup, int error, const struct addresses *found);
    struct query *query; /* while it is under way */
};

/* `resolver` is zeroed but for its first two fields. `done` may be called before this returns. */
void resolver_look_up(struct resolver *resolver, struct lookup *lookup, const char *name);

/* `done` will not be called. Does nothing to a lookup that is not under way. */
void lookup_cancel(struct lookup *lookup);

/* Every lookup has ended or been cancelled. */
void resolver_finish(struct resolver *resolver);
