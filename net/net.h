/* The sandbox's network: Unix sockets, TCP and UDP on loopback, and a list of interfaces.
 *
 * It works at the socket level. A send puts bytes straight on the receiver's queue, so there are no host
 * sockets and nothing on a wire. The one way out is TCP to a name that the broker allows: see net/egress/.
 * What is aimed anywhere else fails, and is passed to `denied`. */
#pragma once

#include "base/egress.h"
#include "base/ledger.h"
#include "base/loop.h"

#include <netinet/in.h>

struct fs;
struct net;
struct saver;

/* `kind` is "connect", "send", "dns" or "socket". `target` is printable ASCII. */
typedef void net_denied(void *state, const char *kind, const char *target);

int net_create(struct ledger *ledger, struct loop *loop, struct fs *fs, net_denied *denied, void *state,
               struct net **net);

/* Lends it the two channels of base/egress.h. Until then every name is denied. */
void net_join_broker(struct net *net, int requests, int arrivals);

/* Fetches a piece of the policy's text, and returns its size. */
long net_read_policy(struct net *net, uint64_t offset, struct egress_answer *answer);

/* Gives the broker as much of what guests have written as it takes by the deadline, and closes every link. */
void net_hang_up(struct net *net, nanoseconds deadline);

/* The root of the network's records. A connection to the outside is reset when it is restored. */
void net_save(struct saver *saver, struct net *net);

/* Every socket's file has been closed, or is held only by messages in flight. */
void net_destroy(struct net *net);

/* One line of a table in /proc/net. */
struct socket_summary {
    int family, type, protocol;
    int state;      /* TCP_ESTABLISHED and so on, which Linux uses for every family */
    uint64_t inode; /* 0 for a connection that is not yet accepted, or already closed */
    uint32_t uid;
    size_t unsent, unread;

    /* AF_INET and AF_INET6. An IPv4 address is in its mapped form, and ports are in host order. */
    struct in6_addr local_address, remote_address;
    uint16_t local_port, remote_port;

    /* AF_UNIX: the guest's bytes, with no terminator. An abstract name starts with a NUL. */
    const char *name;
    size_t name_length;
};

/* Visits every socket, the oldest first. The visitor neither blocks nor closes files. */
void net_walk(struct net *net, void (*visit)(void *state, const struct socket_summary *socket), void *state);
