/* How TCP connections begin and end. */
#include "net/inet/tcp.h"

#include "net/egress/link.h"
#include "net/egress/resolver.h"
#include "net/egress/stand_ins.h"

enum {
    INITIAL_SEND_BUFFER = 16 * KIB,
    INITIAL_RECEIVE_BUFFER = 128 * KIB,
    CONNECTED_SEND_BUFFER = 2626560, /* what Linux tunes it to on loopback */
};

#define ORPHAN_LIFETIME (60 * SECOND)

static struct socket *socket_in(struct tcp_socket *self)
{
    return &self->inet.socket;
}

static void leave_peer(struct tcp_socket *self)
{
    if (self->peer)
        self->peer->peer = NULL;
    self->peer = NULL;
}

static void stop_waiting(struct tcp_socket *self)
{
    list_remove(&self->link);
    timer_stop(socket_in(self)->net->loop, &self->timer);
}

static void free_orphan(struct tcp_socket *self)
{
    stop_waiting(self);
    leave_peer(self);
    port_release(&self->inet);
    socket_in(self)->net->orphan_count--;
    socket_put(socket_in(self));
}

void tcp_limit_orphans(struct net *net, size_t limit)
{
    while (net->orphan_count > limit)
        free_orphan(LIST_FIRST_OF(&net->orphans, struct tcp_socket, link));
}

static void orphan_expired(struct timer *timer)
{
    free_orphan(CONTAINER_OF(timer, struct tcp_socket, timer));
}

void tcp_keep_orphan(struct tcp_socket *self, nanoseconds deadline)
{
    struct net *net = socket_get(socket_in(self))->net;
    self->timer.expired = orphan_expired;
    timer_start(net->loop, &self->timer, deadline);
    list_append(&net->orphans, &self->link);
    net->orphan_count++;
}

static void become_orphan(struct tcp_socket *self)
{
    struct socket *socket = socket_in(self);
    if (socket->state == TCP_CLOSE)
        socket->state = TCP_TIME_WAIT;
    tcp_keep_orphan(self, deadline_after(ORPHAN_LIFETIME));
    tcp_limit_orphans(socket->net, MAX_ORPHANS);
}

static bool is_orphan(struct tcp_socket *self)
{
    return socket_in(self)->closed && list_linked(&self->link) && socket_in(self)->state != TCP_SYN_SENT;
}

static void end_connection(struct tcp_socket *self, int error)
{
    struct socket *socket = socket_in(self);
    stop_waiting(self);
    leave_peer(self);
    socket->state = TCP_CLOSE;
    socket->shut = SHUT_BOTH;
    socket->error = error;
    self->closed_first = self->closed_first && !error;
    if (!self->inet.chosen.port && !self->closed_first)
        port_release(&self->inet);
    socket_wake(socket, ALL_EVENTS);
}

void tcp_receive_reset(struct tcp_socket *self)
{
    if (is_orphan(self))
        free_orphan(self);
    else
        end_connection(self, socket_in(self)->state == TCP_CLOSE_WAIT ? EPIPE : ECONNRESET);
}

void tcp_abort(struct tcp_socket *self, int error)
{
    if (self->peer && self->peer != self)
        tcp_receive_reset(self->peer);
    self->closed_first = false;
    end_connection(self, error);
}

static void receive_end_of_stream(struct tcp_socket *self)
{
    struct socket *socket = socket_in(self);
    self->finished = true;
    socket->shut |= SHUT_RECEIVE;
    if (is_orphan(self)) {
        socket->state = TCP_TIME_WAIT;
    } else if (socket->state == TCP_FIN_WAIT2) {
        end_connection(self, 0);
    } else {
        socket->state = TCP_CLOSE_WAIT;
        socket_wake(socket, ALL_EVENTS);
    }
}

static void send_end_of_stream(struct tcp_socket *self)
{
    struct socket *socket = socket_in(self);
    struct tcp_socket *peer = self->peer;
    if (socket->state == TCP_ESTABLISHED) {
        socket->state = TCP_FIN_WAIT2;
        self->closed_first = true;
    } else if (socket->state == TCP_CLOSE_WAIT) {
        end_connection(self, 0);
    } else {
        return;
    }
    if (peer)
        receive_end_of_stream(peer);
}

static void establish(struct tcp_socket *self, struct tcp_socket *peer)
{
    struct socket *socket = socket_in(self);
    stop_waiting(self);
    self->peer = peer;
    socket->state = TCP_ESTABLISHED;
    if (!socket->settings.send_buffer_chosen)
        socket->settings.send_buffer = CONNECTED_SEND_BUFFER;
    socket_wake(socket, WRITABLE);
}

void tcp_pair(struct tcp_socket *self, struct tcp_socket *client)
{
    socket_in(self)->state = TCP_SYN_RECV;
    self->peer = client;
    client->peer = self;
}

void tcp_establish(struct tcp_socket *self)
{
    establish(self->peer, self);
    establish(self, self->peer);
}

void tcp_fail_peer(struct tcp_socket *self, int error)
{
    if (!self->peer)
        return;
    if (error == ECONNRESET || is_orphan(self->peer))
        tcp_receive_reset(self->peer);
    else
        end_connection(self->peer, error);
}

static void admit(struct tcp_socket *listener, struct tcp_socket *client)
{
    struct socket *socket = socket_allocate_like(socket_in(listener));
    if (!socket) {
        end_connection(client, ENOBUFS);
        return;
    }
    struct tcp_socket *server = tcp_of(socket);
    socket->settings = socket_in(listener)->settings;
    server->settings = listener->settings;
    server->inet.settings = listener->inet.settings;
    server->inet.chosen.address = listener->inet.chosen.address;
    server->inet.local = client->inet.remote;
    server->inet.remote = client->inet.local;
    server->progress = CONNECT_REPORTED;
    port_enter(&server->inet);
    establish(server, client);
    establish(client, server);
    socket_backlog_add(socket_in(listener), socket);
}

static void admit_callers(struct socket *listener)
{
    LIST_FOR_EACH(client, &tcp_of(listener)->callers, struct tcp_socket, link) {
        if (socket_backlog_full(listener))
            break;
        admit(tcp_of(listener), client);
    }
}

static int listen_tcp(struct socket *socket, struct caller *caller)
{
    struct inet_socket *inet = inet_of(socket);
    if (socket->state == TCP_LISTEN)
        return 0;
    if (tcp_of(socket)->progress != CONNECT_NONE)
        return -EINVAL;
    if (!inet_has_port(inet))
        TRY(port_claim(inet, 0));
    else if (port_conflicts(inet, inet->local.port))
        return -EADDRINUSE;
    socket->state = TCP_LISTEN;
    socket->shut = 0;
    port_enter(inet);
    return 0;
}

/* Returns the socket to how it was after bind. */
static void disconnect(struct tcp_socket *self)
{
    struct socket *socket = socket_in(self);
    if (socket->state == TCP_LISTEN) {
        LIST_FOR_EACH(client, &self->callers, struct tcp_socket, link)
            end_connection(client, ECONNREFUSED);
        socket_backlog_clear(socket);
    } else if (socket->state != TCP_CLOSE) {
        tcp_abort(self, ECONNRESET);
    }
    packet_queue_clear(&socket->received, socket->net->ledger);
    socket->state = TCP_CLOSE;
    socket->shut = 0;
    self->progress = CONNECT_NONE;
    self->urgent = URGENT_NONE;
    self->finished = self->closed_first = false;
    self->sent = self->consumed = 0;
    inet_disconnect(&self->inet);
    socket_wake(socket, ALL_EVENTS);
}

static void caller_expired(struct timer *timer)
{
    tcp_abort(CONTAINER_OF(timer, struct tcp_socket, timer), ETIMEDOUT);
}

void tcp_give_up_at(struct tcp_socket *self, nanoseconds deadline)
{
    self->timer.expired = caller_expired;
    timer_start(socket_in(self)->net->loop, &self->timer, deadline);
}

/* Linux gives up after doubling a one-second wait for each retry. */
static void await_answer(struct tcp_socket *self)
{
    enum { MAX_DOUBLINGS = 16 };
    nanoseconds timeout = ((2L << MIN(self->settings.syn_retries, MAX_DOUBLINGS)) - 1) * SECOND;
    if (self->settings.user_timeout)
        timeout = MIN(timeout, self->settings.user_timeout * MILLISECOND);
    tcp_give_up_at(self, deadline_after(timeout));
}

static void wait_for_backlog(struct tcp_socket *self, struct tcp_socket *listener)
{
    list_append(&listener->callers, &self->link);
    await_answer(self);
}

static int choose_ends(struct inet_socket *inet, const struct socket_address *address, struct route *route)
{
    struct endpoint destination;
    TRY(endpoint_read(inet->socket.family, address, &destination));
    if (address->family != inet->socket.family)
        return -EAFNOSUPPORT;
    TRY(inet_route(inet, destination, ROUTE_CONNECT, route));
    if (inet_has_port(inet) ? port_route_taken(inet, route) : port_claim(inet, 0) < 0)
        return -EADDRNOTAVAIL;
    route->source.port = inet->local.port;
    inet->local = route->source;
    inet->remote = route->destination;
    return 0;
}

/* A connection that the sentry takes itself, and can refuse at once. */
static int call_far_end(struct tcp_socket *self, const char *name)
{
    await_answer(self);
    int result = name ? link_dial(self, name, self->inet.remote.port) : resolver_accept(self);
    if (result < 0) {
        end_connection(self, 0);
        disconnect(self);
    }
    return result;
}

int tcp_start_connection(struct tcp_socket *self, const struct socket_address *address)
{
    struct socket *socket = socket_in(self);
    struct route route;
    TRY(choose_ends(&self->inet, address, &route));
    socket->state = TCP_SYN_SENT;
    socket->error = 0;
    socket->shut = 0;
    self->progress = CONNECT_STARTED;

    const char *name = stand_in_name(socket->net, &route.destination.address);
    if (name || resolver_listens_at(&route.destination))
        return call_far_end(self, name);

    struct inet_socket *listener = port_find_receiver(socket->net, IPPROTO_TCP, &route);
    if (self->inet.chosen.port && endpoint_equal(&route.source, &route.destination))
        establish(self, self);
    else if (!listener)
        end_connection(self, ECONNREFUSED);
    else if (socket_backlog_full(&listener->socket))
        wait_for_backlog(self, tcp_of(&listener->socket));
    else
        admit(tcp_of(&listener->socket), self);
    return 0;
}

static int report_connection(struct tcp_socket *self)
{
    if (socket_in(self)->state != TCP_CLOSE) {
        self->progress = CONNECT_REPORTED;
        return 0;
    }
    int error = socket_take_error(socket_in(self));
    disconnect(self);
    return error ? error : -ECONNABORTED;
}

static int connect_tcp(struct socket *socket, const struct address_request *request)
{
    struct tcp_socket *self = tcp_of(socket);
    if (request->address.size < sizeof(sa_family_t))
        return -EINVAL;
    if (request->address.family == AF_UNSPEC) {
        disconnect(self);
        return 0;
    }
    if (self->progress == CONNECT_REPORTED || socket->state == TCP_LISTEN)
        return -EISCONN;

    struct patience patience = patience_to_send(socket, request->caller, 0);
    struct progress *progress = &request->caller->progress;
    bool started_it = progress->resumed && progress->steps;
    if (self->progress == CONNECT_NONE) {
        TRY(tcp_start_connection(self, &request->address));
        progress->steps = started_it = true;
        if (!patience.timeout) /* even when the outcome is known already, as in Linux */
            return -EINPROGRESS;
    }
    int unfinished = started_it ? -EINPROGRESS : -EALREADY;
    while (socket->state == TCP_SYN_SENT) {
        int result = patience_wait(&patience, &socket->queue, POLLOUT);
        if (result < 0)
            return result == -EAGAIN ? unfinished : result;
    }
    return report_connection(self);
}

static int shutdown_tcp(struct socket *socket, int how)
{
    struct tcp_socket *self = tcp_of(socket);
    if (how < SHUT_RD || how > SHUT_RDWR)
        return -EINVAL;
    if (socket->state == TCP_LISTEN || socket->state == TCP_SYN_SENT) {
        if (socket->state == TCP_SYN_SENT || how != SHUT_WR)
            disconnect(self);
        return 0;
    }
    bool connected = socket->state != TCP_CLOSE;
    if (connected)
        self->progress = CONNECT_REPORTED;
    socket->shut |= (unsigned)how + 1;
    if (how != SHUT_RD)
        send_end_of_stream(self);
    socket_wake(socket, ALL_EVENTS);
    return connected ? 0 : -ENOTCONN;
}

static void close_tcp(struct socket *socket)
{
    struct tcp_socket *self = tcp_of(socket);
    const struct linger *linger = &socket->settings.linger;
    bool abrupt = socket->received.bytes || socket->unaccepted || (linger->l_onoff && !linger->l_linger);
    if (socket->state == TCP_LISTEN || socket->state == TCP_SYN_SENT ||
        (abrupt && socket->state != TCP_CLOSE))
        disconnect(self);
    packet_queue_clear(&socket->received, socket->net->ledger);
    socket->shut = SHUT_BOTH;
    send_end_of_stream(self);
    if (self->peer)
        socket_call_attendant(socket_in(self->peer));
    if (self->closed_first && inet_has_port(&self->inet)) {
        become_orphan(self);
    } else {
        leave_peer(self);
        port_release(&self->inet);
    }
}

static void summarise_tcp(struct socket *socket, struct socket_summary *summary)
{
    inet_summarise(socket, summary);
    summary->unsent = tcp_unsent(tcp_of(socket));
}

static const struct socket_ops tcp_ops = {
    .size = sizeof(struct tcp_socket),
    .record = &tcp_record,
    .bind = inet_bind,
    .connect = connect_tcp,
    .name = inet_name,
    .send = tcp_send,
    .receive = tcp_receive,
    .poll = tcp_poll,
    .peek = tcp_peek,
    .consume = tcp_consume,
    .close = close_tcp,
    .listen = listen_tcp,
    .backlog_shrank = admit_callers,
    .shutdown = shutdown_tcp,
    .summarise = summarise_tcp,
    .count = tcp_count,
    .set_option = tcp_set_option,
    .get_option = tcp_get_option,
};

struct socket *tcp_create(struct net *net, struct socket_kind kind)
{
    struct socket *socket = inet_allocate(net, &tcp_ops, kind);
    if (socket) {
        socket->settings.send_buffer = INITIAL_SEND_BUFFER;
        socket->settings.receive_buffer = INITIAL_RECEIVE_BUFFER;
        tcp_settings_reset(&tcp_of(socket)->settings);
    }
    return socket;
}
