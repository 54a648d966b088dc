#include "net/inet/tcp.h"

static const struct field fields[] = {
    FIELD_WITHIN(struct tcp_socket, settings.congestion, 0, CONGESTION_ALGORITHMS - 1),
    FIELD_WITHIN(struct tcp_socket, progress, CONNECT_NONE, CONNECT_REPORTED),
    FIELD_ANY(struct tcp_socket, finished),
    FIELD_ANY(struct tcp_socket, closed_first),
    FIELD_ANY(struct tcp_socket, wants_room),
    FIELD_WITHIN(struct tcp_socket, sent, 0, INT64_MAX),
    FIELD_WITHIN(struct tcp_socket, consumed, 0, INT64_MAX),
    FIELD_WITHIN(struct tcp_socket, urgent, URGENT_NONE, URGENT_TAKEN),
    FIELD_ANY(struct tcp_socket, urgent_offset),
    FIELD_ANY(struct tcp_socket, urgent_byte),
};

#define STATE(name) (1U << TCP_##name)
#define CONVERSING (STATE(ESTABLISHED) | STATE(FIN_WAIT2) | STATE(CLOSE_WAIT))
#define OPENING (STATE(SYN_SENT) | STATE(SYN_RECV))
#define UNCONNECTED (STATE(CLOSE) | STATE(LISTEN))
#define LINGERING (STATE(FIN_WAIT2) | STATE(TIME_WAIT))

static bool is_in(const struct tcp_socket *self, unsigned states)
{
    return 1U << self->inet.socket.state & states;
}

static void save_tcp(struct saver *saver, struct socket *socket)
{
    struct tcp_socket *self = tcp_of(socket);
    tcp_fetch_all(socket);
    save_inet(saver, &self->inet);
    save_options(saver, &tcp_options, &self->settings);
    save_fields(saver, self, fields);
    save_plain_queue(saver, &socket->received);
    if (socket->state == TCP_SYN_SENT)
        save_number(saver, (uint64_t)timer_deadline(&self->timer));
}

static void restore_tcp(struct restorer *restorer, struct socket *socket)
{
    struct tcp_socket *self = tcp_of(socket);
    restore_inet(restorer, &self->inet);
    restore_options(restorer, &tcp_options, &self->settings);
    restore_fields(restorer, self, fields);
    restore_plain_queue(restorer, &socket->received);
    restore_require(restorer, is_in(self, socket->closed ? LINGERING | STATE(CLOSE) | STATE(SYN_RECV)
                                                         : CONVERSING | OPENING | UNCONNECTED));
    if (socket->state == TCP_SYN_SENT)
        tcp_give_up_at(self, (nanoseconds)restore_number(restorer, NEVER));

    if (self->urgent_offset - self->consumed >= socket->received.bytes)
        self->urgent = URGENT_NONE;
    if (!is_in(self, LINGERING | STATE(CLOSE)))
        self->closed_first = false;
    /* A far end never called connect. Nothing may let a connected socket connect or listen again. */
    if (!is_in(self, UNCONNECTED) && self->progress == CONNECT_NONE)
        self->progress = CONNECT_STARTED;
}

static void save_partners(struct saver *saver, struct socket *socket)
{
    struct tcp_socket *self = tcp_of(socket);
    save_socket(saver, self->peer ? &self->peer->inet.socket : NULL);
    LIST_FOR_EACH(client, &self->callers, struct tcp_socket, link)
        save_socket(saver, &client->inet.socket);
    save_socket(saver, NULL);
}

/* It may be of the other family. */
static struct tcp_socket *restore_partner(struct restorer *restorer)
{
    struct socket *socket = restore_socket(restorer);
    restore_require(restorer, !socket || socket->protocol == IPPROTO_TCP);
    return socket ? tcp_of(socket) : NULL;
}

static void restore_partners(struct restorer *restorer, struct socket *socket)
{
    struct tcp_socket *self = tcp_of(socket);
    self->peer = restore_partner(restorer);
    for (struct tcp_socket *client; (client = restore_partner(restorer));) {
        restore_require(restorer, is_in(self, STATE(LISTEN)) && is_in(client, STATE(SYN_SENT)) &&
                                      !list_linked(&client->link));
        list_append(&self->callers, &client->link);
    }
}

static bool suits_peer(const struct tcp_socket *self)
{
    const struct tcp_socket *peer = self->peer;
    if (peer->peer != self || is_in(self, UNCONNECTED))
        return false;
    if (is_in(self, STATE(SYN_SENT)))
        return is_in(peer, STATE(SYN_RECV)) && !list_linked(&self->link);
    return is_in(self, STATE(SYN_RECV)) == is_in(peer, STATE(SYN_SENT));
}

/* Neither a peer nor the table of ports holds a reference, so only an orphan may be closed and have one. */
static bool consistent(struct socket *socket)
{
    const struct tcp_socket *self = tcp_of(socket);
    if (socket->closed && (list_linked(&self->link) ? !is_in(self, LINGERING) || self->peer == self
                                                    : self->peer || inet_has_port(&self->inet)))
        return false;
    return !self->peer || suits_peer(self);
}

const struct socket_record tcp_record = {save_tcp, restore_tcp, save_partners, restore_partners, consistent};
