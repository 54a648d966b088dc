/* Sending and receiving on Unix sockets. */
#include "net/unix/rights.h"
#include "net/unix/unix.h"

#include <string.h>

enum {
    MAX_QUEUED_DATAGRAMS = 512,
    MAX_STREAM_PACKET = 64 * KIB,
    DATAGRAM_HEADROOM = 32,
    OVERFLOW_ID = 65534,
};

/* What goes with the data of one send. */
struct enclosure {
    struct rights *rights; /* until a packet takes them */
    struct ucred credentials;
    bool credentials_given;
};

static size_t send_buffer(const struct unix_socket *self)
{
    return (size_t)self->socket.settings.send_buffer;
}

static bool mostly_drained(const struct unix_socket *self)
{
    return self->unreceived * 4 <= send_buffer(self);
}

static void drop_packet(struct socket *receiver, struct packet *packet)
{
    struct socket *sender = packet->local.sender;
    struct rights *rights = packet->local.rights;
    unix_of(sender)->unreceived -= packet->size + PACKET_OVERHEAD;
    packet_queue_drop(&receiver->received, packet, receiver->net->ledger);
    if (mostly_drained(unix_of(sender)))
        socket_wake(sender, WRITABLE);
    socket_put(sender);
    wait_queue_wake(&unix_of(receiver)->room, WRITABLE);
    rights_drop(receiver->net, rights);
}

void unix_discard_received(struct unix_socket *self)
{
    while (self->socket.received.count)
        drop_packet(&self->socket, packet_queue_first(&self->socket.received));
}

/* A receiver that anyone may write to limits the length of its queue. */
static bool crowded(const struct unix_socket *sender, const struct unix_socket *receiver)
{
    return receiver->peer != sender && receiver->socket.received.count > MAX_QUEUED_DATAGRAMS;
}

static void peer_has_room(struct waiter *waiter, unsigned events)
{
    wait_queue_remove(waiter);
    socket_wake(&CONTAINER_OF(waiter, struct unix_socket, peer_waiter)->socket, WRITABLE);
}

void unix_watch_peer(struct unix_socket *self)
{
    wait_queue_remove(&self->peer_waiter);
    self->peer_waiter = (struct waiter){.events = POLLOUT, .woken = peer_has_room};
    wait_queue_add(&self->peer->room, &self->peer_waiter);
}

bool unix_writable(struct unix_socket *self)
{
    if (!self->peer || !crowded(self, self->peer))
        return mostly_drained(self);
    if (!list_linked(&self->peer_waiter.link))
        unix_watch_peer(self);
    return false;
}

static bool same_credentials(const struct ucred *one, const struct ucred *other)
{
    return one->pid == other->pid && one->uid == other->uid && one->gid == other->gid;
}

static int enclose_credentials(const struct control *control, struct enclosure *enclosure)
{
    struct ucred claimed;
    TRY(control_read(control, &claimed, sizeof claimed));
    if (claimed.uid == (uid_t)-1 || claimed.gid == (gid_t)-1)
        return -EINVAL;
    enclosure->credentials_given = true;
    return same_credentials(&claimed, &enclosure->credentials) ? 0 : -EPERM;
}

static int enclose(struct net *net, struct message *message, struct enclosure *enclosure)
{
    for (struct control control; TRY(control_next(message, &control));) {
        if (control.level != SOL_SOCKET)
            continue;
        if (control.type == SCM_RIGHTS)
            TRY(rights_gather(net, message, &control, &enclosure->rights));
        else if (control.type == SCM_CREDENTIALS)
            TRY(enclose_credentials(&control, enclosure));
        else
            return -EINVAL;
    }
    return 0;
}

static int deliver(struct socket *sender, struct socket *receiver, struct io *io, size_t size,
                   struct enclosure *enclosure)
{
    struct packet *packet = packet_create(sender->net->ledger, size);
    if (!packet)
        return -ENOBUFS;
    if (packet_fill(packet, io, size) < 0) {
        ledger_free(sender->net->ledger, packet);
        return -EFAULT;
    }
    bool identified = enclosure->credentials_given || sender->settings.pass_credentials ||
                      receiver->settings.pass_credentials || receiver->unaccepted;
    packet->local.credentials =
        identified ? enclosure->credentials : (struct ucred){0, OVERFLOW_ID, OVERFLOW_ID};
    packet->local.rights = TAKE(enclosure->rights);
    packet->local.sender = socket_get(sender);
    unix_of(sender)->unreceived += size + PACKET_OVERHEAD;
    packet_queue_add(&receiver->received, packet);
    socket_wake(receiver, READABLE);
    return 0;
}

static int await_buffer(struct unix_socket *self, struct patience *patience)
{
    for (;;) {
        TRY(socket_take_error(&self->socket));
        if (self->socket.shut & SHUT_SEND)
            return -EPIPE;
        if (self->unreceived < send_buffer(self))
            return 0;
        TRY(patience_wait(patience, &self->socket.queue, POLLOUT));
    }
}

static long send_stream(struct unix_socket *self, struct message *message, struct enclosure *enclosure)
{
    if (message->address.size)
        return self->socket.state == TCP_ESTABLISHED ? -EISCONN : -EOPNOTSUPP;
    if (!self->peer)
        return -ENOTCONN;
    if (self->socket.shut & SHUT_SEND)
        return -EPIPE;

    struct patience patience = patience_to_send(&self->socket, message->io.caller, message->flags);
    long sent = 0;
    while (message->io.remaining) {
        size_t size = MIN(message->io.remaining, MIN(send_buffer(self) / 2, MAX_STREAM_PACKET));
        int result = await_buffer(self, &patience);
        if (!result)
            result = deliver(&self->socket, &self->peer->socket, &message->io, size, enclosure);
        if (result < 0)
            return sent ? sent : result;
        sent += (long)size;
    }
    return sent;
}

/* Gives the caller a reference to a socket that would take a datagram now, if it had room. */
static int find_receiver(struct unix_socket *self, const struct message *message, struct socket **receiver)
{
    if (message->address.size) {
        struct address_request request = {message->io.caller, message->context, message->address};
        TRY(unix_find(self, &request, receiver));
    } else if (!self->peer) {
        return -ENOTCONN;
    } else if (self->peer->socket.closed && self->socket.type == SOCK_DGRAM) {
        unix_disconnect(self);
        return -ECONNREFUSED;
    } else {
        *receiver = socket_get(&self->peer->socket);
    }
    if (!unix_may_send(self, unix_of(*receiver)))
        return -EPERM;
    return (*receiver)->shut & SHUT_RECEIVE ? -EPIPE : 0;
}

static long send_datagram(struct unix_socket *self, struct message *message, struct enclosure *enclosure)
{
    if (self->socket.type == SOCK_SEQPACKET)
        message->address.size = 0;
    if (message->address.size)
        TRY(unix_check_address(&message->address));
    else if (!self->peer)
        return -ENOTCONN;
    TRY(unix_bind_if_needed(self));
    size_t size = message->io.remaining;
    if (size > send_buffer(self) - DATAGRAM_HEADROOM)
        return -EMSGSIZE;

    struct patience patience = patience_to_send(&self->socket, message->io.caller, message->flags);
    for (;;) {
        TRY(await_buffer(self, &patience));
        AUTO_SOCKET receiver = NULL;
        TRY(find_receiver(self, message, &receiver));
        if (!crowded(self, unix_of(receiver))) {
            TRY(deliver(&self->socket, receiver, &message->io, size, enclosure));
            return (long)size;
        }
        if (self->peer == unix_of(receiver))
            unix_watch_peer(self);
        TRY(patience_wait(&patience, &unix_of(receiver)->room, POLLOUT));
    }
}

static long send_enclosed(struct socket *socket, struct message *message, struct enclosure *enclosure)
{
    TRY(enclose(socket->net, message, enclosure));
    if (message->flags & MSG_OOB)
        return -EOPNOTSUPP;
    return (socket->type == SOCK_STREAM ? send_stream : send_datagram)(unix_of(socket), message, enclosure);
}

long unix_send(struct socket *socket, struct message *message)
{
    struct enclosure enclosure = {.credentials = unix_credentials(message->io.caller)};
    long result = send_enclosed(socket, message, &enclosure);
    rights_drop(socket->net, enclosure.rights);
    return result;
}

static void put_credentials(const struct socket *socket, struct message *message, const struct ucred *sender)
{
    if (socket->settings.pass_credentials)
        control_put(message, SOL_SOCKET, SCM_CREDENTIALS, sender, sizeof *sender);
}

/* Returns 1 once there is a packet, and 0 at the end. */
static int await_packet(struct socket *socket, struct patience *patience)
{
    while (!socket->received.count) {
        TRY(socket_take_error(socket));
        if (socket->shut & SHUT_RECEIVE && (socket->type != SOCK_DGRAM || patience->timeout))
            return 0;
        TRY(patience_wait(patience, &socket->queue, POLLIN));
    }
    return 1;
}

static long receive_datagram(struct socket *socket, struct message *message)
{
    TRY(socket_take_error(socket));
    struct patience patience = patience_to_receive(socket, message->io.caller, message->flags);
    if (!TRY(await_packet(socket, &patience)))
        return 0;

    struct packet *packet = packet_queue_first(&socket->received);
    message->address = unix_of(packet->local.sender)->name;
    long result = packet_give(packet, message);
    if (result >= 0) {
        socket_put_timestamp(socket, message, packet->arrived);
        put_credentials(socket, message, &packet->local.credentials);
        if (packet->local.rights)
            rights_deliver(packet->local.rights, message);
    }
    if (!(message->flags & MSG_PEEK))
        drop_packet(socket, packet);
    return result;
}

struct stream_read {
    size_t copied;
    bool started, finished;
    struct ucred writer;
};

static void consume(struct socket *socket, struct packet *packet, size_t size)
{
    struct rights *rights = TAKE(packet->local.rights);
    packet->consumed += size;
    socket->received.bytes -= size;
    if (!packet_unread(packet))
        drop_packet(socket, packet);
    rights_drop(socket->net, rights);
}

/* One receive never joins the bytes of two writers, and never goes on past a set of rights. */
static int read_packet(struct socket *socket, struct packet *packet, struct message *message,
                       struct stream_read *read)
{
    if (!read->started) {
        read->started = true;
        read->writer = packet->local.credentials;
        message->address = unix_of(packet->local.sender)->name;
        put_credentials(socket, message, &read->writer);
    } else if (socket->settings.pass_credentials &&
               !same_credentials(&read->writer, &packet->local.credentials)) {
        read->finished = true;
        return 0;
    }

    size_t size = MIN(packet_unread(packet), message->io.remaining);
    if (io_give(&message->io, packet->data + packet->consumed, size) != (long)size)
        return -EFAULT;
    read->copied += size;
    read->finished = packet->local.rights || !message->io.remaining;
    if (packet->local.rights)
        rights_deliver(packet->local.rights, message);
    if (!(message->flags & MSG_PEEK))
        consume(socket, packet, size);
    return 0;
}

static int read_queue(struct socket *socket, struct message *message, struct stream_read *read)
{
    LIST_FOR_EACH(packet, &socket->received.packets, struct packet, link) {
        TRY(read_packet(socket, packet, message, read));
        if (read->finished)
            break;
    }
    return 0;
}

static long receive_stream(struct socket *socket, struct message *message)
{
    struct patience patience = patience_to_receive(socket, message->io.caller, message->flags);
    size_t target = message->flags & MSG_PEEK ? 1 : socket_receive_target(socket, message);
    struct stream_read read = {0};
    int result = 0;
    while (!result && !read.finished && read.copied < target) {
        result = await_packet(socket, &patience);
        if (result <= 0)
            break;
        result = read_queue(socket, message, &read);
    }
    return read.copied ? (long)read.copied : result;
}

long unix_receive(struct socket *socket, struct message *message)
{
    if (socket->type != SOCK_DGRAM && socket->state != TCP_ESTABLISHED)
        return socket->type == SOCK_STREAM ? -EINVAL : -ENOTCONN;
    if (message->flags & MSG_OOB)
        return -EOPNOTSUPP;
    return socket->type == SOCK_STREAM ? receive_stream(socket, message) : receive_datagram(socket, message);
}
