#include "net/egress/link.h"

#include "base/channel.h"
#include "net/egress/broker.h"
#include "net/egress/far_end.h"

#include <string.h>
#include <unistd.h>

enum {
    HOST_BUFFER = 256 * KIB, /* charged for what the host holds on a link */
    MESSAGES_PER_TURN = 32,
    MAX_PARTS = 40, /* of one message; enough for the smallest packets to fill it */
};

#define PIPE_BUFFER ((uint64_t)EGRESS_PIPE_SLOTS * EGRESS_DATA_MAX)
#define MEMORY_RETRY (20 * MILLISECOND)

struct link {
    struct far_end end;
    struct watch watch;
    struct channel_fds pipes;
    struct socket *reader; /* one reference, with the pipes: the guest's end, whose packets lie in them */
    size_t splices;        /* those that are done */
    size_t spliced;        /* bytes in a pipe that come before the next message */
    bool sent_end, received_end;
    bool hung_up; /* the broker has closed its side, though messages may be left */
};

static struct link *link_of(struct far_end *end)
{
    return CONTAINER_OF(end, struct link, end);
}

static struct tcp_socket *tcp_in(struct link *self)
{
    return tcp_of(self->end.socket);
}

static void close_pipes(struct link *self)
{
    if (!self->reader)
        return;
    tcp_fetch_all(self->reader);
    ledger_uncharge(self->reader->net->ledger, LINK_PIPE_COUNT * PIPE_BUFFER);
    channel_close_fds(&self->pipes);
    socket_put(self->reader);
}

static void destroy(struct link *self)
{
    struct net *net = self->end.socket->net;
    loop_unwatch(net->loop, &self->watch);
    close(self->watch.fd);
    close_pipes(self);
    net->link_count--;
    ledger_uncharge(net->ledger, HOST_BUFFER);
    far_end_destroy(&self->end);
}

/* Sends the first of the guest's queued bytes, or LINK_END if there are none. */
static int send_message(struct link *self)
{
    struct packet_queue *queue = &self->end.socket->received;
    unsigned char kind = queue->bytes ? LINK_DATA : LINK_END;
    struct iovec parts[MAX_PARTS] = {{&kind, sizeof kind}};
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = 1};
    size_t size = 0;
    LIST_FOR_EACH(packet, &queue->packets, struct packet, link) {
        if (size == EGRESS_DATA_MAX || header.msg_iovlen == MAX_PARTS)
            break;
        size_t part = MIN(packet_unread(packet), EGRESS_DATA_MAX - size);
        parts[header.msg_iovlen++] = (struct iovec){packet->data + packet->consumed, part};
        size += part;
    }
    if (sendmsg(self->watch.fd, &header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        return -errno;
    tcp_consume(self->end.socket, size);
    self->sent_end = kind == LINK_END;
    return 0;
}

static bool has_output(struct link *self)
{
    return self->end.socket->received.bytes || (tcp_in(self)->finished && !self->sent_end);
}

static void send_what_fits(struct link *self)
{
    int result = 0;
    while (!result && has_output(self))
        result = send_message(self);
    if (result == -EPIPE || result == -ECONNRESET)
        self->hung_up = true;
}

/* Each of the next five returns 0, or -EPIPE when the link is over. */

static int fail(struct link *self, int error)
{
    tcp_fail_peer(tcp_in(self), error);
    return -EPIPE;
}

static int take_signal(struct link *self, const unsigned char *message, size_t size, struct channel_fds *fds)
{
    struct socket *socket = self->end.socket;
    bool dialling = socket->state == TCP_SYN_RECV;
    if (message[0] == LINK_CONNECTED && dialling) {
        tcp_establish(tcp_in(self));
        return 0;
    }
    if (message[0] == LINK_PIPES && fds->count == LINK_PIPE_COUNT && !self->pipes.count) {
        if (!tcp_in(self)->peer)
            return -EPIPE;
        self->reader = socket_get(&tcp_in(self)->peer->inet.socket);
        self->pipes = *fds;
        fds->count = 0;
        ledger_force_charge(socket->net->ledger, LINK_PIPE_COUNT * PIPE_BUFFER);
        return 0;
    }
    if (message[0] == LINK_SPLICED && size == 1 + sizeof(uint32_t) && self->pipes.count) {
        uint32_t count;
        memcpy(&count, message + 1, sizeof count);
        self->spliced = count;
        return 0;
    }
    if (message[0] == LINK_END && !dialling) {
        self->received_end = true;
        socket->ops->shutdown(socket, SHUT_WR);
        return 0;
    }
    return fail(self, message[0] == LINK_FAILED && size > 1 && message[1] ? message[1] : ECONNRESET);
}

static int receive_spliced(struct link *self)
{
    struct ledger *ledger = self->end.socket->net->ledger;
    size_t most = ledger_room(ledger) > PIPE_BUFFER ? EGRESS_SPLICE_MAX : EGRESS_DATA_MAX;
    struct packet *packet = packet_create(ledger, MIN(self->spliced, most));
    if (!packet)
        return -ENOMEM;
    packet->size = packet->stream.absent = packet->capacity;
    packet->stream.pipe = self->pipes.fds[self->splices % LINK_PIPE_COUNT];
    self->spliced -= packet->size;
    self->splices += !self->spliced;
    tcp_send_packet(tcp_in(self), packet);
    return 0;
}

/* The message lands in the packet that the guest will read. -EAGAIN and -ENOMEM only mean "not now". */
static int receive_message(struct link *self)
{
    struct ledger *ledger = self->end.socket->net->ledger;
    struct packet *packet = packet_create(ledger, 1 + EGRESS_DATA_MAX);
    if (!packet)
        return -ENOMEM;
    CLEANUP(channel_close_fds) struct channel_fds fds = {0};
    long size = channel_receive(self->watch.fd, packet->data, packet->capacity, &fds, MSG_DONTWAIT);
    bool open = self->end.socket->state != TCP_SYN_RECV && !self->received_end;
    if (size > 1 && packet->data[0] == LINK_DATA && open) {
        packet->size = (size_t)size;
        packet->consumed = 1;
        tcp_send_packet(tcp_in(self), packet);
        return 0;
    }
    int result = -EAGAIN;
    if (size > 0)
        result = take_signal(self, (unsigned char *)packet->data, (size_t)size, &fds);
    else if (size != -EAGAIN)
        result = self->received_end ? -EPIPE : fail(self, ECONNRESET);
    ledger_free(ledger, packet);
    return result;
}

/* After a hang-up the rest is taken at once, so that a guest that only writes still learns of it. */
static bool wants_input(struct link *self)
{
    if (self->end.socket->state == TCP_SYN_SENT)
        return false;
    return self->hung_up || far_end_may_send(&self->end);
}

static int receive_what_fits(struct link *self)
{
    for (unsigned count = 0; self->spliced || (count < MESSAGES_PER_TURN && wants_input(self)); count++) {
        int result = self->spliced ? receive_spliced(self) : receive_message(self);
        if (result < 0)
            return result == -EAGAIN ? 0 : result;
    }
    return 0;
}

static bool guest_is_done(struct link *self)
{
    return self->end.socket->error || (self->sent_end && tcp_peer_refuses(tcp_in(self)));
}

static void choose_events(struct link *self)
{
    /* An arrival that waits for room in a backlog has nobody to tell yet. */
    if (self->end.socket->state == TCP_SYN_SENT)
        self->watch.events = 0;
    else
        self->watch.events = (short)(POLLHUP | (wants_input(self) ? POLLIN : 0) |
                                     (has_output(self) || self->spliced ? POLLOUT : 0));
}

/* Sends what the guest wrote. Returns false if that was the last of the link. */
static bool serve_guest(struct link *self)
{
    send_what_fits(self);
    if (!guest_is_done(self))
        return true;
    destroy(self);
    return false;
}

static void attend(struct far_end *end)
{
    if (serve_guest(link_of(end)))
        choose_events(link_of(end));
}

static void link_ready(struct watch *watch, short events)
{
    struct link *self = CONTAINER_OF(watch, struct link, watch);
    if (events & (POLLHUP | POLLERR))
        self->hung_up = true;
    if (!serve_guest(self))
        return;

    int result = receive_what_fits(self);
    if (result == -ENOMEM) {
        watch->events = 0;
        timer_start(self->end.socket->net->loop, &self->end.turn, deadline_after(MEMORY_RETRY));
    } else if (result < 0) {
        destroy(self);
    } else {
        choose_events(self);
    }
}

static bool wait_for_room(struct link *self, nanoseconds deadline)
{
    nanoseconds left = deadline - monotonic_now();
    struct timespec timeout = to_timespec(left);
    return left > 0 && ppoll(&(struct pollfd){.fd = self->watch.fd, .events = POLLOUT}, 1, &timeout, NULL);
}

/* A socket that is still open ends as it would if its process had exited. */
static void stop(struct far_end *end, nanoseconds deadline)
{
    struct link *self = link_of(end);
    if (end->socket->state == TCP_ESTABLISHED || end->socket->state == TCP_FIN_WAIT2)
        tcp_in(self)->finished = true;
    send_what_fits(self);
    while (has_output(self) && !self->hung_up && wait_for_room(self, deadline))
        send_what_fits(self);
    destroy(self);
}

/* Takes over `fd`. NULL if there is no room for another link. */
static struct link *create(struct net *net, int fd, int family)
{
    static const struct far_end_ops ops = {sizeof(struct link), attend, stop};
    if (net->link_count == EGRESS_MAX_LINKS || ledger_charge(net->ledger, HOST_BUFFER) < 0) {
        close(fd);
        return NULL;
    }
    struct far_end *end = far_end_create(net, &ops, family);
    if (!end) {
        ledger_uncharge(net->ledger, HOST_BUFFER);
        close(fd);
        return NULL;
    }
    struct link *self = link_of(end);
    self->watch = (struct watch){.fd = fd, .ready = link_ready};
    loop_watch(net->loop, &self->watch);
    net->link_count++;
    return self;
}

int link_dial(struct tcp_socket *client, const char *name, uint16_t port)
{
    struct net *net = client->inet.socket.net;
    struct link *self = create(net, TRY(broker_dial(net, name, port)), AF_INET);
    if (!self)
        return -ENOBUFS;
    tcp_pair(tcp_in(self), client);
    choose_events(self);
    return 0;
}

static bool has_listener(struct net *net, const struct endpoint *endpoint)
{
    return port_find_receiver(net, IPPROTO_TCP, &(struct route){.destination = *endpoint}) != NULL;
}

/* Takes over `fd`. */
static void arrive(struct net *net, int fd, uint16_t port)
{
    struct endpoint destination = {address_loopback(true), port};
    if (!has_listener(net, &destination))
        destination.address = address_loopback(false);
    int family = address_is_ipv4(&destination.address) ? AF_INET : AF_INET6;
    struct link *self = create(net, fd, family);
    if (!self)
        return;

    struct socket_address address;
    endpoint_write(family, &destination, &address);
    if (tcp_start_connection(tcp_in(self), &address) < 0)
        destroy(self);
    else
        attend(&self->end);
}

void link_take_arrival(struct watch *watch, short events)
{
    struct egress_arrival arrival;
    CLEANUP(channel_close_fds) struct channel_fds fds = {0};
    long size = channel_receive(watch->fd, &arrival, sizeof arrival, &fds, MSG_DONTWAIT);
    if (size == sizeof arrival && fds.count && arrival.port <= UINT16_MAX)
        arrive(CONTAINER_OF(watch, struct net, arrivals), fds.fds[--fds.count], (uint16_t)arrival.port);
    else if (size <= 0 && size != -EAGAIN && size != -EMSGSIZE)
        watch->events = 0;
}
