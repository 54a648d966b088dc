/* The bytes of a TCP connection. An urgent byte keeps its place in the queue, and readers step over it. */
#include "net/inet/tcp.h"

#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>

/* Small writes share a packet, so that the memory held stays in proportion to the bytes queued. */
enum { MIN_PACKET = 2 * KIB, MAX_PACKET = 64 * KIB };

/* How many of this end's bytes fit on the peer's queue. */
static size_t capacity(const struct tcp_socket *self)
{
    return (size_t)self->peer->inet.socket.settings.receive_buffer +
           (size_t)self->inet.socket.settings.send_buffer;
}

static size_t room(const struct tcp_socket *self)
{
    return capacity(self) - MIN(capacity(self), self->peer->inet.socket.received.bytes);
}

size_t tcp_unsent(const struct tcp_socket *self)
{
    if (!self->peer)
        return 0;
    const struct socket *peer = &self->peer->inet.socket;
    return peer->received.bytes - MIN(peer->received.bytes, (size_t)peer->settings.receive_buffer);
}

static bool worth_writing(const struct tcp_socket *self)
{
    size_t unsent = tcp_unsent(self);
    return unsent + unsent / 2 <= (size_t)self->inet.socket.settings.send_buffer;
}

static bool at_urgent_byte(const struct tcp_socket *self, uint64_t offset)
{
    return self->urgent != URGENT_NONE && self->urgent_offset == offset;
}

static bool hides_byte(const struct tcp_socket *self, uint64_t offset)
{
    return at_urgent_byte(self, offset) && !self->inet.socket.settings.urgent_inline;
}

void tcp_consume(struct socket *socket, size_t size)
{
    struct tcp_socket *self = tcp_of(socket);
    self->consumed += size;
    if (self->urgent_offset < self->consumed)
        self->urgent = URGENT_NONE;
    while (size) {
        struct packet *packet = packet_queue_first(&socket->received);
        size_t part = MIN(size, packet_unread(packet));
        packet->consumed += part;
        socket->received.bytes -= part;
        size -= part;
        if (!packet_unread(packet))
            packet_queue_drop(&socket->received, packet, socket->net->ledger);
    }
    if (self->peer && self->peer->wants_room && worth_writing(self->peer)) {
        self->peer->wants_room = false;
        socket_wake(&self->peer->inet.socket, WRITABLE);
    }
}

/* The last byte queued becomes the urgent one. An older one rejoins the stream, unless it is next. */
static void mark_urgent(struct tcp_socket *self)
{
    struct socket *socket = &self->inet.socket;
    if (hides_byte(self, self->consumed))
        tcp_consume(socket, 1);
    const struct packet *last = LIST_LAST_OF(&socket->received.packets, struct packet, link);
    self->urgent = URGENT_WAITING;
    self->urgent_offset = self->consumed + socket->received.bytes - 1;
    self->urgent_byte = last->data[last->size - 1];
    socket_wake(socket, POLLPRI);
}

/* Returns how many bytes it took, which is at least one. */
static long append(struct socket *receiver, struct io *io, size_t size)
{
    struct packet_queue *queue = &receiver->received;
    struct packet *packet = LIST_LAST_OF(&queue->packets, struct packet, link);
    if (!packet || packet->size == packet->capacity) {
        packet = packet_create(receiver->net->ledger, MAX(MIN(size, MAX_PACKET), MIN_PACKET));
        if (!packet)
            return -ENOBUFS;
        packet_queue_add(queue, packet);
    }
    size = MIN(size, packet->capacity - packet->size);
    if (packet_fill(packet, io, size) < 0) {
        if (!packet->size)
            packet_queue_drop(queue, packet, receiver->net->ledger);
        return -EFAULT;
    }
    queue->bytes += size;
    socket_wake(receiver, READABLE);
    return (long)size;
}

static bool may_send(const struct socket *socket)
{
    return (socket->state == TCP_ESTABLISHED || socket->state == TCP_CLOSE_WAIT) &&
           !(socket->shut & SHUT_SEND);
}

bool tcp_peer_refuses(const struct tcp_socket *self)
{
    return !self->peer || self->peer->inet.socket.shut == SHUT_BOTH;
}

/* Gives back the room that a packet does not use. */
static struct packet *trim(struct ledger *ledger, struct packet *packet)
{
    size_t capacity = MAX(packet->size, MIN_PACKET);
    struct packet *smaller =
        capacity < packet->capacity ? ledger_realloc(ledger, packet, sizeof *packet + capacity) : NULL;
    if (!smaller)
        return packet;
    smaller->capacity = capacity;
    return smaller;
}

void tcp_send_packet(struct tcp_socket *self, struct packet *packet)
{
    struct ledger *ledger = self->inet.socket.net->ledger;
    if (tcp_peer_refuses(self)) {
        ledger_free(ledger, packet);
        return;
    }
    struct socket *receiver = &self->peer->inet.socket;
    struct packet *last = LIST_LAST_OF(&receiver->received.packets, struct packet, link);
    size_t size = packet_unread(packet);
    self->sent += size;
    if (last && size <= last->capacity - last->size && !packet->stream.absent) {
        memcpy(last->data + last->size, packet->data + packet->consumed, size);
        last->size += size;
        receiver->received.bytes += size;
        ledger_free(ledger, packet);
    } else {
        packet_queue_add(&receiver->received, trim(ledger, packet));
    }
    socket_wake(receiver, READABLE);
}

static long send_to_nobody(struct tcp_socket *self, struct io *io)
{
    size_t size = MIN(io->remaining, (size_t)self->inet.socket.settings.send_buffer);
    io_skip(io, size);
    tcp_abort(self, EPIPE);
    return (long)size;
}

static long send_some(struct tcp_socket *self, struct message *message, struct patience *patience, bool first)
{
    struct socket *socket = &self->inet.socket;
    for (;;) {
        if (socket->state != TCP_SYN_SENT) {
            if (!may_send(socket))
                return first && socket->error ? socket_take_error(socket) : -EPIPE;
            if (!message->io.remaining)
                return 0;
            if (tcp_peer_refuses(self))
                return send_to_nobody(self, &message->io);
            if (room(self))
                return append(&self->peer->inet.socket, &message->io, MIN(room(self), message->io.remaining));
        }
        self->wants_room = true;
        TRY(patience_wait(patience, &socket->queue, POLLOUT));
    }
}

long tcp_send(struct socket *socket, struct message *message)
{
    struct tcp_socket *self = tcp_of(socket);
    if (message->flags & MSG_FASTOPEN)
        return -EOPNOTSUPP;
    TRY(inet_read_control(&self->inet, message, NULL));

    struct patience patience = patience_to_send(socket, message->io.caller, message->flags);
    long sent = 0;
    long result = 0;
    do {
        result = send_some(self, message, &patience, !sent && !message->io.earlier);
        sent += MAX(result, 0);
    } while (result > 0 && message->io.remaining);

    self->sent += (uint64_t)sent;
    if (message->flags & MSG_OOB && result > 0 && self->peer)
        mark_urgent(self->peer);
    return sent ? sent : result;
}

static long receive_urgent(struct tcp_socket *self, struct message *message)
{
    struct socket *socket = &self->inet.socket;
    if (socket->settings.urgent_inline || self->urgent != URGENT_WAITING)
        return -EINVAL;
    if (!(message->flags & MSG_PEEK))
        self->urgent = URGENT_TAKEN;
    message->result_flags |= message->io.remaining ? MSG_OOB : MSG_OOB | MSG_TRUNC;
    return io_give(&message->io, &self->urgent_byte, 1);
}

/* Copies `size` queued bytes, starting `skip` bytes in. Returns how many it managed. */
static long copy_queued(struct socket *socket, struct message *message, size_t skip, size_t size)
{
    size_t copied = 0;
    LIST_FOR_EACH(packet, &socket->received.packets, struct packet, link) {
        if (copied == size)
            break;
        size_t skipped = MIN(skip, packet_unread(packet));
        size_t part = MIN(size - copied, packet_unread(packet) - skipped);
        long given = packet_give_run(packet, packet->consumed + skipped, part, message);
        if (given < 0)
            return copied ? (long)copied : given;
        skip -= skipped;
        copied += (size_t)given;
        if ((size_t)given < part)
            break;
    }
    return (long)copied;
}

/* Reads what there is at `*offset`, up to an urgent byte. Only a peek lets `*offset` get ahead. */
static long read_available(struct tcp_socket *self, struct message *message, uint64_t *offset)
{
    struct socket *socket = &self->inet.socket;
    uint64_t end = self->consumed + socket->received.bytes;
    *offset = MIN(MAX(*offset, self->consumed), end);
    if (hides_byte(self, *offset))
        ++*offset;
    if (self->urgent != URGENT_NONE && self->urgent_offset > *offset)
        end = self->urgent_offset;

    long copied =
        copy_queued(socket, message, *offset - self->consumed, MIN(end - *offset, message->io.remaining));
    *offset += (uint64_t)MAX(copied, 0);
    if (!(message->flags & MSG_PEEK))
        tcp_consume(socket, *offset - self->consumed);
    return copied;
}

void tcp_fetch_all(struct socket *socket)
{
    if (packet_queue_fetch(&socket->received, socket->net->ledger) < 0)
        socket->error = ECONNRESET;
}

size_t tcp_peek(struct socket *socket, void *to, size_t capacity)
{
    if (tcp_of(socket)->urgent != URGENT_NONE)
        return 0;
    struct message message = {.io = io_local(NULL, to, capacity), .flags = MSG_PEEK};
    long copied = copy_queued(socket, &message, 0, MIN(capacity, socket->received.bytes));
    return (size_t)MAX(copied, 0);
}

/* With nothing queued: 1 to look again, 0 at the end of the stream, or an error. */
static int await_data(struct tcp_socket *self, struct patience *patience, bool first)
{
    struct socket *socket = &self->inet.socket;
    if (self->finished || (socket->error && !first))
        return 0;
    TRY(socket_take_error(socket));
    if (socket->shut & SHUT_RECEIVE)
        return 0;
    if (socket->state == TCP_CLOSE)
        return -ENOTCONN;
    TRY(patience_wait(patience, &socket->queue, POLLIN));
    return 1;
}

long tcp_receive(struct socket *socket, struct message *message)
{
    struct tcp_socket *self = tcp_of(socket);
    if (message->flags & MSG_ERRQUEUE)
        return -EAGAIN;
    if (socket->state == TCP_LISTEN)
        return -ENOTCONN;
    if (message->flags & MSG_OOB)
        return receive_urgent(self, message);

    struct patience patience = patience_to_receive(socket, message->io.caller, message->flags);
    size_t target = socket_receive_target(socket, message);
    uint64_t offset = 0;
    long copied = 0;
    for (;;) {
        long result = read_available(self, message, &offset);
        copied += MAX(result, 0);
        bool stopped_short = offset < self->consumed + socket->received.bytes;
        if (result >= 0 && ((size_t)copied >= target || stopped_short))
            return copied;
        if (result >= 0)
            result = await_data(self, &patience, !copied && !message->io.earlier);
        if (result <= 0 || (copied && at_urgent_byte(self, offset)))
            return copied ? copied : MIN(result, 0);
        if (!(message->flags & MSG_PEEK))
            offset = 0;
    }
}

unsigned tcp_poll(struct socket *socket)
{
    struct tcp_socket *self = tcp_of(socket);
    if (socket->state == TCP_LISTEN)
        return socket->backlog_count ? READABLE : 0;
    unsigned events = socket_state_events(socket) | (socket->state == TCP_CLOSE ? POLLHUP : 0);
    if (socket->state == TCP_SYN_SENT)
        return events;

    size_t low_water = (size_t)MIN(socket->settings.low_water, socket->settings.receive_buffer);
    if (socket->received.bytes >= low_water + hides_byte(self, self->consumed))
        events |= READABLE;
    else
        tcp_fetch_all(socket); /* the pipes alone may never hold that much */
    if (self->urgent == URGENT_WAITING)
        events |= POLLPRI;
    if (socket->shut & SHUT_SEND || worth_writing(self))
        events |= WRITABLE;
    else
        self->wants_room = true;
    return events;
}

long tcp_count(struct socket *socket, unsigned request)
{
    struct tcp_socket *self = tcp_of(socket);
    if (request == SIOCATMARK)
        return at_urgent_byte(self, self->consumed);
    if (request != SIOCINQ && request != SIOCOUTQ && request != SIOCOUTQNSD)
        return -ENOTTY;
    if (socket->state == TCP_LISTEN)
        return -EINVAL;
    if (request != SIOCINQ)
        return (long)tcp_unsent(self);
    bool stops = hides_byte(self, self->urgent_offset);
    return (long)(stops ? self->urgent_offset - self->consumed : socket->received.bytes);
}
