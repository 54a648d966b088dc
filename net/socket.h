/* Sockets, as the syscalls use them and as each protocol builds on them.
 *
 * A socket embeds its file, and a protocol's own structure starts with a socket. Closing the file ends the
 * socket's part in any conversation. Its memory has a count of its own and may outlive that, because peers
 * and queued packets still ask for its name. */
#pragma once

#include "net/option.h"
#include "net/packet.h"
#include "net/state.h"

#include <netinet/tcp.h>
#include <poll.h>

enum { MAX_BACKLOG = 4096 };
enum { SHUT_RECEIVE = 1, SHUT_SEND = 2, SHUT_BOTH = SHUT_RECEIVE | SHUT_SEND };

#define READABLE (POLLIN | POLLRDNORM)
#define WRITABLE (POLLOUT | POLLWRNORM)

/* The arguments of bind and connect. */
struct address_request {
    struct caller *caller;
    struct fs_context *context;
    struct socket_address address;
};

struct socket;
struct socket_record;

/* Optional operations give -EOPNOTSUPP when NULL, unless noted. */
struct socket_ops {
    size_t size; /* of the protocol's structure */
    const struct socket_record *record;

    int (*bind)(struct socket *socket, const struct address_request *request);
    int (*connect)(struct socket *socket, const struct address_request *request);
    int (*name)(struct socket *socket, bool peer, struct socket_address *address);
    long (*send)(struct socket *socket, struct message *message);
    long (*receive)(struct socket *socket, struct message *message);
    unsigned (*poll)(struct socket *socket);

    void (*close)(struct socket *socket);

    int (*listen)(struct socket *socket, struct caller *caller); /* optional */
    void (*backlog_shrank)(struct socket *socket);               /* with `listen` */
    int (*shutdown)(struct socket *socket, int how);             /* optional */

    /* Optional. As in struct file_ops. */
    size_t (*peek)(struct socket *socket, void *to, size_t capacity);
    void (*consume)(struct socket *socket, size_t size);

    /* Optional. Adds what only the protocol knows. */
    void (*summarise)(struct socket *socket, struct socket_summary *summary);

    /* Optional. The answer to an ioctl that gives one number, such as FIONREAD, or -ENOTTY. */
    long (*count)(struct socket *socket, unsigned request);

    /* Optional. For levels other than SOL_SOCKET. */
    int (*set_option)(struct socket *socket, const struct option *option);
    int (*get_option)(struct socket *socket, struct option *option);
};

struct socket {
    struct file file;
    struct refcount refs; /* the open file holds one */
    const struct socket_ops *ops;
    struct net *net;
    struct list link;
    int family, type, protocol;
    uint64_t inode;
    uint32_t uid, gid;

    int state;     /* TCP_CLOSE, TCP_LISTEN, TCP_ESTABLISHED and so on, in every family */
    int error;     /* positive; reported once */
    unsigned shut; /* SHUT_RECEIVE and SHUT_SEND */
    bool closed;
    struct socket_settings settings;
    struct ucred peer_credentials;
    struct wait_queue queue;
    struct timer *attendant; /* of a socket that the sentry holds: it expires at each wake */
    struct packet_queue received;

    /* A listener holds the only reference to the file of each connection in its backlog. */
    struct list backlog, backlog_link;
    unsigned backlog_count, backlog_limit;
    bool unaccepted;
};

/* On success the caller owns one reference to each socket's file. `type` has no flags. */
int socket_create(struct net *net, struct caller *caller, int family, int type, int protocol,
                  struct socket **socket);
int socket_create_pair(struct net *net, struct caller *caller, int family, int type, int protocol,
                       struct socket *pair[2]);

/* NULL for any other kind of file. */
struct socket *socket_of(struct file *file);

int socket_listen(struct socket *socket, struct caller *caller, int backlog);

/* Waits for a connection and lends it. It stays in the backlog until socket_accept, so that a failure to
 * find it a descriptor loses nothing. */
int socket_await_connection(struct socket *listener, struct caller *caller, struct socket **connection);
void socket_accept(struct socket *listener, struct socket *connection);

long socket_send(struct socket *socket, struct message *message);
long socket_receive(struct socket *socket, struct message *message);
int socket_set_option(struct socket *socket, const struct option *option);
int socket_get_option(struct socket *socket, struct option *option);

/* The rest is for protocols. */

struct socket_kind {
    int family, type, protocol;
    uint32_t uid, gid;
    uint64_t inode; /* 0 for a new number */
};

/* NULL when memory is short. The caller owns one reference to the file. */
struct socket *socket_allocate(struct net *net, const struct socket_ops *ops, struct socket_kind kind);
struct socket *socket_allocate_like(const struct socket *model);

struct socket *socket_get(struct socket *socket);
void socket_put(struct socket *socket); /* accepts NULL */

static inline void socket_put_scoped(struct socket **socket)
{
    socket_put(*socket);
}

#define AUTO_SOCKET CLEANUP(socket_put_scoped) struct socket *

static inline void socket_call_attendant(struct socket *socket)
{
    if (socket->attendant)
        timer_start(socket->net->loop, socket->attendant, 0);
}

static inline void socket_wake(struct socket *socket, unsigned events)
{
    socket_call_attendant(socket);
    wait_queue_wake(&socket->queue, events);
}

/* The pending error as a negative errno, which clears it, or 0. */
int socket_take_error(struct socket *socket);

/* The poll events that follow from `error` and `shut`. */
unsigned socket_state_events(const struct socket *socket);

/* How many bytes a receive from a stream waits for. */
size_t socket_receive_target(const struct socket *socket, const struct message *message);

void socket_put_timestamp(const struct socket *socket, struct message *message, nanoseconds arrived);

static inline bool socket_backlog_full(const struct socket *listener)
{
    return listener->backlog_count > listener->backlog_limit;
}

/* Takes over the caller's reference to the connection's file. */
void socket_backlog_add(struct socket *listener, struct socket *connection);
void socket_backlog_clear(struct socket *listener);

/* How long one call may block in all. */
struct patience {
    struct caller *caller;
    nanoseconds timeout;  /* 0 if it may not */
    nanoseconds deadline; /* 0 until it first blocks */
};

struct patience patience_to_send(const struct socket *socket, struct caller *caller, int flags);
struct patience patience_to_receive(const struct socket *socket, struct caller *caller, int flags);

/* Blocks once. -EAGAIN when the time is up; after a signal, -EINTR if there is a timeout, as in Linux. */
int patience_wait(struct patience *patience, struct wait_queue *queue, unsigned events);
