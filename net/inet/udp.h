/* UDP and UDP-Lite on loopback. A send never blocks: the datagram lands on a receiver's queue, or is dropped
 * if that is full, or bounces as "port unreachable" if there is no receiver. */
#pragma once

#include "net/inet/inet.h"

/* NULL when memory is short. */
struct socket *udp_create(struct net *net, struct socket_kind kind);
