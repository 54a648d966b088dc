/* NETLINK_ROUTE sockets, through which the C library lists interfaces and addresses. They talk only to the
 * sentry, which answers each request inside the send. Nothing ever changes, so groups stay silent. */
#pragma once

#include "net/socket.h"

struct netlink_socket {
    struct socket socket;
    struct tree_node port; /* keyed by its port id */
    uint32_t groups;
};

static inline struct netlink_socket *netlink_of(struct socket *socket)
{
    return CONTAINER_OF(socket, struct netlink_socket, socket);
}

extern const struct socket_record netlink_record;

/* NULL when memory is short. */
struct socket *netlink_create(struct net *net, struct socket_kind kind);
