/* A far end is a TCP socket that the sentry itself holds, as the peer of a guest's. The guest's socket thus
 * behaves as it does in any other connection. Whatever would wake a process at the far end has it attended
 * from the event loop, never from inside the guest's call. */
#pragma once

#include "net/inet/tcp.h"

struct far_end;

struct far_end_ops {
    size_t size; /* of the owner's structure, which starts with a far end */
    void (*attend)(struct far_end *end);
    /* The sandbox has ended: it must be destroyed, and may wait until the deadline first. */
    void (*stop)(struct far_end *end, nanoseconds deadline);
};

struct far_end {
    const struct far_end_ops *ops;
    struct socket *socket;
    struct timer turn;
    struct list link;
};

/* Unconnected, or NULL when memory is short. */
struct far_end *far_end_create(struct net *net, const struct far_end_ops *ops, int family);

/* Takes a reference of its own to the socket's file. NULL when memory is short. */
struct far_end *far_end_adopt(struct socket *socket, const struct far_end_ops *ops);

/* Closes the socket, which resets the connection if any of the guest's bytes are unread. */
void far_end_destroy(struct far_end *end);

/* Whether the guest has room for more. If not, the end is attended when it has. */
bool far_end_may_send(struct far_end *end);

void far_ends_stop(struct net *net, nanoseconds deadline);

extern const struct far_end_ops resolver_end_ops;
extern const struct object_kind far_end_kind;
