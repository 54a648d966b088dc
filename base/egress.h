/* The messages between the sentry's network and the broker's.
 *
 * The sentry holds no policy and never sees a real address. It asks about names on CHANNEL_NETWORK, and the
 * broker answers at once, without waiting on any upstream. The broker records what it is asked. */
#pragma once

#include "base/macros.h"

enum {
    EGRESS_NAME_BYTES = 254, /* the longest name, and its NUL */
    EGRESS_MAX_LINKS = 256,  /* open at once, in both directions together */
    EGRESS_DATA_MAX = 64 * 1024,
    EGRESS_SPLICE_MAX = 960 * 1024, /* a packet of this size still comes from the sentry's heap */
    EGRESS_PIPE_SLOTS = 32,         /* each holds a piece of a packet, of up to 64 KiB */
    EGRESS_MAX_PIPES = 4,
    LINK_PIPE_COUNT = 2, /* a pipe is locked while it is read, so one is filled as the other drains */
};

enum egress_operation {
    EGRESS_LOOKUP,  /* 0 if the name is allowed on some port, or -EACCES */
    EGRESS_CONNECT, /* 0 with a link, or the error for the guest's connect */
    EGRESS_POLICY,  /* the policy in force, as JSON, from `offset` on; an empty answer is its end */
};

struct egress_request {
    uint32_t operation, port;
    uint64_t offset;
    char name[EGRESS_NAME_BYTES]; /* in lower case, with no final dot */
};

struct egress_answer {
    int32_t error;
    uint32_t generation;  /* of the policy: it changes with each reload */
    char text[16 * 1024]; /* only as much is sent as there is */
};

/* From the broker on CHANNEL_ARRIVALS, with a link that is already connected. */
struct egress_arrival {
    uint32_t port; /* on the guest's loopback */
};

/* A link carries one TCP connection. It is one end of a SOCK_SEQPACKET pair, whose buffer is the only flow
 * control. Each message starts with one of these bytes. Closing a link before LINK_END is a reset. */
enum link_message {
    LINK_DATA,      /* and from 1 to EGRESS_DATA_MAX bytes */
    LINK_END,       /* no more data this way */
    LINK_CONNECTED, /* from the broker, first: the dial has worked */
    LINK_FAILED, /* from the broker, last, and one byte of errno: the dial failed, or the connection broke */

    /* From the broker, to spare a large download two copies. They keep their order with LINK_DATA. */
    LINK_PIPES,   /* once, with the non-blocking read ends of LINK_PIPE_COUNT pipes */
    LINK_SPLICED, /* and a uint32_t, up to EGRESS_SPLICE_MAX: that many more bytes are in the next pipe */
};
