#include "net/egress/far_end.h"
#include "net/egress/link.h"
#include "net/egress/stand_ins.h"
#include "net/unix/rights.h"

#include <sys/random.h>

int net_create(struct ledger *ledger, struct loop *loop, struct fs *fs, net_denied *denied, void *state,
               struct net **net)
{
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return -EIO;

    *net = ledger_alloc(ledger, sizeof **net);
    if (!*net)
        return -ENOMEM;
    **net = (struct net){.ledger = ledger,
                         .loop = loop,
                         .fs = fs,
                         .denied = denied,
                         .denied_state = state,
                         .requests = -1,
                         .seed = random[0],
                         .next_autobind = (uint32_t)random[1],
                         .next_port = (uint32_t)(random[1] >> 32)};
    return 0;
}

void net_join_broker(struct net *net, int requests, int arrivals)
{
    net->requests = requests;
    net->arrivals = (struct watch){.fd = arrivals, .events = POLLIN, .ready = link_take_arrival};
    loop_watch(net->loop, &net->arrivals);
}

void net_hang_up(struct net *net, nanoseconds deadline)
{
    loop_unwatch(net->loop, &net->arrivals);
    far_ends_stop(net, deadline);
}

void net_destroy(struct net *net)
{
    rights_collect(net);
    timer_stop(net->loop, &net->collector);
    net_hang_up(net, 0);
    stand_ins_clear(net);
    tcp_limit_orphans(net, 0);
    ASSERT(list_empty(&net->sockets));
    ledger_free(net->ledger, net);
}

void net_walk(struct net *net, void (*visit)(void *state, const struct socket_summary *socket), void *state)
{
    LIST_FOR_EACH(socket, &net->sockets, struct socket, link) {
        /* Linux lists no internet socket that is out of reach, and no other that is closed. */
        bool inet = socket->family == AF_INET || socket->family == AF_INET6;
        if (socket->state == TCP_CLOSE && (socket->closed || (inet && socket->type == SOCK_STREAM)))
            continue;
        struct socket_summary summary = {.family = socket->family,
                                         .type = socket->type,
                                         .protocol = socket->protocol,
                                         .state = socket->state,
                                         .inode = socket->closed || socket->unaccepted ? 0 : socket->inode,
                                         .uid = socket->uid,
                                         .unread = socket->received.bytes + socket->backlog_count};
        if (socket->ops->summarise)
            socket->ops->summarise(socket, &summary);
        if (!inet || summary.local_port)
            visit(state, &summary);
    }
}
