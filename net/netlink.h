/* NETLINK_ROUTE sockets, through which the C library lists interfaces and addresses. They talk only to the
 * sentry, which answers each request inside the send. Nothing ever changes, so groups stay silent. */
#pragma once

#include "net/socket.h"

/* NULL when memory is short. */
struct socket *netlink_create(struct net *net, struct socket_kind kind);
