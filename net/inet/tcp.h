/* TCP on loopback. The two ends of a connection point at each other, and a send appends to the peer's queue.
 * What lies there beyond the peer's receive buffer counts as unsent, against the sender's own buffer.
 *
 * An end that closes first stays on as an orphan and holds its port, as in FIN-WAIT-2 and TIME-WAIT. */
#pragma once

#include "net/inet/inet.h"

enum { MAX_ORPHANS = 1024, CONGESTION_ALGORITHMS = 2 };

struct tcp_settings {
    int no_delay, cork, quick_ack, keep_idle, keep_interval, keep_count, user_timeout, syn_retries;
    int max_segment, fin_timeout, defer_accept, window_clamp, unsent_low_water, fast_open, thin_timeouts;
    int congestion; /* an index into the list of algorithms */
};

struct tcp_socket {
    struct inet_socket inet;
    struct tcp_settings settings;
    struct tcp_socket *peer; /* each end clears the other's pointer when it leaves */

    /* What connect has told the guest, which lags behind the state. */
    enum { CONNECT_NONE, CONNECT_STARTED, CONNECT_REPORTED } progress;
    bool finished;           /* the peer has ended its stream */
    bool closed_first;       /* so it owes the port a TIME-WAIT */
    bool wants_room;         /* a writer found the buffer full */
    uint64_t sent, consumed; /* bytes; `consumed` is the stream's offset at the head of the queue */

    enum { URGENT_NONE, URGENT_WAITING, URGENT_TAKEN } urgent;
    uint64_t urgent_offset;
    char urgent_byte;

    struct list callers; /* of a listener: those who wait for room in its backlog */
    struct list link;    /* among a listener's callers, or among the orphans */
    struct timer timer;  /* ends either wait */
};

static inline struct tcp_socket *tcp_of(struct socket *socket)
{
    return CONTAINER_OF(socket, struct tcp_socket, inet.socket);
}

/* NULL when memory is short. */
struct socket *tcp_create(struct net *net, struct socket_kind kind);

/* Drops the connection: the peer sees a reset, and this end sees `error`. */
void tcp_abort(struct tcp_socket *self, int error);

/* What a reset from the peer does to this end. An orphan is freed. */
void tcp_receive_reset(struct tcp_socket *self);

/* Connects without waiting. The state then tells how it went. */
int tcp_start_connection(struct tcp_socket *self, const struct socket_address *address);

/* For a far end that takes a guest's call: it becomes the client's peer, then establishes the connection
 * or fails it. It may also fail it later. */
void tcp_pair(struct tcp_socket *self, struct tcp_socket *client);
void tcp_establish(struct tcp_socket *self);
void tcp_fail_peer(struct tcp_socket *self, int error);

/* Each starts the socket's timer: of a closed one that holds its port, and of one that is connecting. */
void tcp_keep_orphan(struct tcp_socket *self, nanoseconds deadline);
void tcp_give_up_at(struct tcp_socket *self, nanoseconds deadline);

/* Frees the oldest orphans until at most `limit` are left. */
void tcp_limit_orphans(struct net *net, size_t limit);

/* tcp_stream.c */
long tcp_send(struct socket *socket, struct message *message);
long tcp_receive(struct socket *socket, struct message *message);
unsigned tcp_poll(struct socket *socket);
long tcp_count(struct socket *socket, unsigned request);
size_t tcp_unsent(const struct tcp_socket *self);

/* Whether the peer has gone, or has shut both ways. */
bool tcp_peer_refuses(const struct tcp_socket *self);

/* Leaves none of the queued bytes in a link's pipes. */
void tcp_fetch_all(struct socket *socket);

size_t tcp_peek(struct socket *socket, void *to, size_t capacity);

/* Drops bytes from the head of the queue. */
void tcp_consume(struct socket *socket, size_t size);

/* Takes over the packet, and queues it at the peer whether or not there is room. */
void tcp_send_packet(struct tcp_socket *self, struct packet *packet);

/* tcp_record.c */
extern const struct socket_record tcp_record;

/* tcp_options.c */
extern const struct option_table tcp_options;
void tcp_settings_reset(struct tcp_settings *settings);
int tcp_set_option(struct socket *socket, const struct option *option);
int tcp_get_option(struct socket *socket, struct option *option);
