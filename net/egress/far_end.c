#include "net/egress/far_end.h"

/* How far it may run ahead of the guest's own receive buffer. */
enum { SEND_BUFFER = 512 * KIB };

static void take_turn(struct timer *timer)
{
    struct far_end *end = CONTAINER_OF(timer, struct far_end, turn);
    end->ops->attend(end);
}

struct far_end *far_end_adopt(struct socket *socket, const struct far_end_ops *ops)
{
    struct far_end *end = ledger_alloc(socket->net->ledger, ops->size);
    if (!end)
        return NULL;
    *end = (struct far_end){.ops = ops, .socket = socket, .turn.expired = take_turn};
    file_get(&socket->file);
    socket->attendant = &end->turn;
    list_append(&socket->net->far_ends, &end->link);
    return end;
}

struct far_end *far_end_create(struct net *net, const struct far_end_ops *ops, int family)
{
    struct socket_kind kind = {.family = family, .type = SOCK_STREAM, .protocol = IPPROTO_TCP};
    struct socket *socket = tcp_create(net, kind);
    if (!socket)
        return NULL;
    socket->settings.urgent_inline = true;
    socket->settings.send_buffer = SEND_BUFFER;
    socket->settings.send_buffer_chosen = true;
    struct far_end *end = far_end_adopt(socket, ops);
    file_put(&socket->file);
    return end;
}

void far_end_destroy(struct far_end *end)
{
    struct net *net = end->socket->net;
    end->socket->attendant = NULL;
    file_put(&end->socket->file);
    timer_stop(net->loop, &end->turn);
    list_remove(&end->link);
    ledger_free(net->ledger, end);
}

bool far_end_may_send(struct far_end *end)
{
    return tcp_poll(end->socket) & POLLOUT;
}

void far_ends_stop(struct net *net, nanoseconds deadline)
{
    LIST_FOR_EACH(end, &net->far_ends, struct far_end, link)
        end->ops->stop(end, deadline);
}
