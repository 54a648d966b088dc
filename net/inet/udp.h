/* UDP and UDP-Lite on loopback. A send never blocks: the datagram lands on a receiver's queue, or is dropped
 * if that is full, or bounces as "port unreachable" if there is no receiver. */
#pragma once

#include "net/inet/inet.h"

struct udp_socket {
    struct inet_socket inet;
    struct packet *unfinished; /* what MSG_MORE or UDP_CORK holds back */
    bool corked;
    int send_coverage, receive_coverage;
    bool checks_coverage;
    struct packet_queue bounced; /* for MSG_ERRQUEUE */
};

static inline struct udp_socket *udp_of(struct socket *socket)
{
    return CONTAINER_OF(socket, struct udp_socket, inet.socket);
}

extern const struct socket_record udp_record;

/* NULL when memory is short. */
struct socket *udp_create(struct net *net, struct socket_kind kind);
