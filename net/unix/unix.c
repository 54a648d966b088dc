/* How Unix sockets connect, shut down and close. */
#include "net/unix/unix.h"

#include "net/unix/rights.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

static void set_peer(struct socket *socket, struct socket *peer)
{
    unix_of(socket)->peer = unix_of(socket_get(peer));
    socket->state = TCP_ESTABLISHED;
}

static void drop_peer(struct unix_socket *self)
{
    wait_queue_remove(&self->peer_waiter);
    if (self->peer)
        socket_put(&TAKE(self->peer)->socket);
}

void unix_join(struct socket *one, struct socket *other)
{
    set_peer(one, other);
    set_peer(other, one);
}

static int listen_unix(struct socket *socket, struct caller *caller)
{
    if (!unix_of(socket)->name.size || socket->state == TCP_ESTABLISHED)
        return -EINVAL;
    socket->state = TCP_LISTEN;
    socket->peer_credentials = unix_credentials(caller);
    return 0;
}

static void announce_room(struct socket *socket)
{
    wait_queue_wake(&unix_of(socket)->room, ALL_EVENTS);
}

static int enter_backlog(struct socket *socket, struct socket *listener, struct caller *caller)
{
    if (socket->state != TCP_CLOSE)
        return socket->state == TCP_ESTABLISHED ? -EISCONN : -EINVAL;
    struct socket *connection = socket_allocate_like(listener);
    if (!connection)
        return -ENOMEM;

    unix_of(connection)->name = unix_of(listener)->name;
    connection->settings.pass_credentials = listener->settings.pass_credentials;
    connection->peer_credentials = unix_credentials(caller);
    socket->peer_credentials = listener->peer_credentials;
    unix_join(socket, connection);
    socket_backlog_add(listener, connection);
    socket_wake(socket, WRITABLE);
    return 0;
}

static int connect_to_listener(struct socket *socket, const struct address_request *request)
{
    TRY(unix_check_address(&request->address));
    TRY(unix_bind_if_needed(unix_of(socket)));
    struct patience patience = patience_to_send(socket, request->caller, 0);
    for (;;) {
        AUTO_SOCKET listener = NULL;
        TRY(unix_find(unix_of(socket), request, &listener));
        if (listener->state != TCP_LISTEN || listener->shut & SHUT_RECEIVE)
            return -ECONNREFUSED;
        if (!socket_backlog_full(listener))
            return enter_backlog(socket, listener, request->caller);
        TRY(patience_wait(&patience, &unix_of(listener)->room, POLLOUT));
    }
}

bool unix_disconnect(struct unix_socket *self)
{
    struct unix_socket *peer = self->peer;
    bool discards = peer && self->socket.received.count;
    if (discards && peer->peer == self) {
        peer->socket.error = ECONNRESET;
        socket_wake(&peer->socket, POLLERR);
    }
    drop_peer(self);
    self->socket.state = TCP_CLOSE;
    if (discards)
        unix_discard_received(self);
    socket_wake(&self->socket, WRITABLE);
    return discards;
}

static int connect_datagram(struct socket *socket, const struct address_request *request)
{
    struct unix_socket *self = unix_of(socket);
    if (request->address.size >= sizeof(sa_family_t) && request->address.family == AF_UNSPEC) {
        unix_disconnect(self);
        return 0;
    }
    TRY(unix_check_address(&request->address));
    TRY(unix_bind_if_needed(self));
    AUTO_SOCKET other = NULL;
    TRY(unix_find(self, request, &other));
    if (!unix_may_send(self, unix_of(other)))
        return -EPERM;
    if (self->peer != unix_of(other)) {
        unix_disconnect(self);
        set_peer(socket, other);
    }
    return 0;
}

static int name_unix(struct socket *socket, bool peer, struct socket_address *address)
{
    const struct unix_socket *named = peer ? unix_of(socket)->peer : unix_of(socket);
    if (!named)
        return -ENOTCONN;
    *address = named->name;
    address->family = AF_UNIX;
    address->size = MAX(address->size, sizeof address->family);
    return 0;
}

static int shutdown_unix(struct socket *socket, int how)
{
    if (how < SHUT_RD || how > SHUT_RDWR)
        return -EINVAL;
    unsigned shut = (unsigned)how + 1;
    socket->shut |= shut;
    socket_wake(socket, ALL_EVENTS);
    announce_room(socket);

    struct unix_socket *peer = unix_of(socket)->peer;
    if (peer && socket->type != SOCK_DGRAM) {
        peer->socket.shut |= (shut & SHUT_RECEIVE ? SHUT_SEND : 0) | (shut & SHUT_SEND ? SHUT_RECEIVE : 0);
        socket_wake(&peer->socket, ALL_EVENTS);
    }
    return 0;
}

static unsigned poll_unix(struct socket *socket)
{
    unsigned events = socket_state_events(socket);
    if (socket->received.count || socket->backlog_count)
        events |= READABLE;
    if (socket->type != SOCK_DGRAM && socket->state == TCP_CLOSE)
        events |= POLLHUP;
    if (socket->state != TCP_LISTEN && unix_writable(unix_of(socket)))
        events |= WRITABLE | POLLWRBAND;
    return events;
}

static long count_unix(struct socket *socket, unsigned request)
{
    if (request == SIOCOUTQ)
        return (long)unix_of(socket)->unreceived;
    if (request != SIOCINQ)
        return -ENOTTY;
    if (socket->state == TCP_LISTEN)
        return -EINVAL;
    const struct packet_queue *queue = &socket->received;
    return (long)(socket->type == SOCK_DGRAM ? packet_queue_next_size(queue) : queue->bytes);
}

static void summarise_unix(struct socket *socket, struct socket_summary *summary)
{
    const struct socket_address *name = &unix_of(socket)->name;
    if (!name->size)
        return;
    summary->name = name->local.sun_path;
    summary->name_length = name->size - sizeof name->family - (*summary->name ? 1 : 0);
}

static void close_unix(struct socket *socket)
{
    struct unix_socket *self = unix_of(socket);
    unix_unbind(self);
    socket->state = TCP_CLOSE;
    socket->shut = SHUT_BOTH;
    announce_room(socket);

    if (self->peer && socket->type != SOCK_DGRAM) {
        struct socket *peer = &self->peer->socket;
        peer->shut = SHUT_BOTH;
        if (socket->received.count || socket->unaccepted)
            peer->error = ECONNRESET;
        socket_wake(peer, ALL_EVENTS);
    }
    drop_peer(self);
    socket_backlog_clear(socket);
    unix_discard_received(self);
    rights_collect_soon(socket->net);
}

#define COMMON_OPS                                                                                    \
    .size = sizeof(struct unix_socket), .record = &unix_record, .bind = unix_bind, .name = name_unix, \
    .send = unix_send, .receive = unix_receive, .poll = poll_unix, .close = close_unix,               \
    .shutdown = shutdown_unix, .summarise = summarise_unix, .count = count_unix

static const struct socket_ops datagram_ops = {COMMON_OPS, .connect = connect_datagram};
static const struct socket_ops connection_ops = {COMMON_OPS, .connect = connect_to_listener,
                                                 .listen = listen_unix, .backlog_shrank = announce_room};

struct socket *unix_create(struct net *net, struct socket_kind kind)
{
    return socket_allocate(net, kind.type == SOCK_DGRAM ? &datagram_ops : &connection_ops, kind);
}
