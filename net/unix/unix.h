/* Unix sockets: stream, datagram and sequenced-packet. Each holds a reference to its peer until it closes.
 * A packet waits on the receiver's queue but counts against the sender's buffer, as in Linux. */
#pragma once

#include "net/socket.h"

struct unix_socket {
    struct socket socket;
    struct unix_socket *peer;
    struct socket_address name; /* of size 0 until it is bound */
    struct tree_node name_node;
    size_t unreceived; /* the cost of its packets on other sockets' queues */

    struct wait_queue room;    /* those who wait for a place in its backlog or its queue of datagrams */
    struct waiter peer_waiter; /* passes the peer's `room` on to those who poll this socket */

    struct list flight_link; /* see net/unix/rights.c */
    uint64_t in_flight, held_by_suspects;
    bool suspect;
};

static inline struct unix_socket *unix_of(struct socket *socket)
{
    return CONTAINER_OF(socket, struct unix_socket, socket);
}

static inline struct ucred unix_credentials(const struct caller *caller)
{
    return (struct ucred){.pid = caller->pid, .uid = caller->uid, .gid = caller->gid};
}

/* NULL when memory is short. */
struct socket *unix_create(struct net *net, struct socket_kind kind);

/* Connects two fresh sockets to each other. */
void unix_join(struct socket *one, struct socket *other);

/* Lets go of a datagram socket's peer. Returns true if datagrams from it were discarded. */
bool unix_disconnect(struct unix_socket *self);

/* Whether the receiver takes datagrams from the sender. */
static inline bool unix_may_send(const struct unix_socket *sender, const struct unix_socket *receiver)
{
    return !receiver->peer || receiver->peer == sender;
}

/* names.c */
int unix_check_address(const struct socket_address *address);
int unix_bind(struct socket *socket, const struct address_request *request);
void unix_unbind(struct unix_socket *self);

/* Files it under the name that it has. `inode` is the socket file's, or 0 for an abstract name. */
int unix_bind_again(struct unix_socket *self, uint64_t inode);
uint64_t unix_bound_inode(const struct unix_socket *self);

/* A socket that passes credentials gets a name before it first connects or sends a datagram. */
int unix_bind_if_needed(struct unix_socket *self);

/* Finds a socket of the same type, and gives the caller a reference to it. */
int unix_find(struct unix_socket *self, const struct address_request *request, struct socket **found);

/* transfer.c */
long unix_send(struct socket *socket, struct message *message);
long unix_receive(struct socket *socket, struct message *message);
bool unix_writable(struct unix_socket *self);
void unix_discard_received(struct unix_socket *self);

/* It is woken when its peer next has room. */
void unix_watch_peer(struct unix_socket *self);

/* record.c */
extern const struct socket_record unix_record;
