/* What the sockets share, and the orders among them that a guest can see. */
#include "net/egress/far_end.h"
#include "net/egress/stand_ins.h"
#include "net/record.h"
#include "net/unix/rights.h"

static const struct field fields[] = {FIELD_ANY(struct net, next_autobind), FIELD_ANY(struct net, next_port)};

static void save_net(struct saver *saver, void *object)
{
    struct net *net = object;
    save_fields(saver, net, fields);
    save_stand_ins(saver, net);
}

static void *restore_net(struct restorer *restorer)
{
    restore_fields(restorer, restorer->net, fields);
    restore_stand_ins(restorer, restorer->net);
    return restorer->net;
}

static void save_orders(struct saver *saver, void *object)
{
    struct net *net = object;
    save_number(saver, net->ports.count);
    TREE_FOR_EACH(inet, &net->ports, struct inet_socket, port_node)
        save_socket(saver, &inet->socket);
    save_number(saver, net->orphan_count);
    LIST_FOR_EACH(orphan, &net->orphans, struct tcp_socket, link) {
        save_socket(saver, &orphan->inet.socket);
        save_number(saver, (uint64_t)timer_deadline(&orphan->timer));
    }
}

static struct inet_socket *restore_inet_socket(struct restorer *restorer)
{
    struct socket *socket = restore_socket(restorer);
    restore_require(restorer, socket && (socket->family == AF_INET || socket->family == AF_INET6));
    return inet_of(socket);
}

static void restore_orders(struct restorer *restorer, void *net)
{
    for (size_t count = restore_count(restorer, SIZE_MAX); count; count--)
        port_enter(restore_inet_socket(restorer));
    for (size_t count = restore_count(restorer, MAX_ORPHANS); count; count--) {
        struct socket *socket = &restore_inet_socket(restorer)->socket;
        restore_require(restorer,
                        socket->closed && socket->type == SOCK_STREAM && !list_linked(&tcp_of(socket)->link));
        tcp_keep_orphan(tcp_of(socket), (nanoseconds)restore_number(restorer, NEVER));
    }
}

static void finish(struct restorer *restorer, void *net)
{
    rights_collect_soon(net);
}

const struct object_kind net_kind = {.tag = "netw",
                                     .save = save_net,
                                     .restore = restore_net,
                                     .save_links = save_orders,
                                     .restore_links = restore_orders,
                                     .finish = finish};

void net_save(struct saver *saver, struct net *net)
{
    save_object(saver, &net_kind, net);
    LIST_FOR_EACH(socket, &net->sockets, struct socket, link)
        save_object(saver, socket->closed ? &closed_socket_kind : &open_socket_kind, socket);
    LIST_FOR_EACH(end, &net->far_ends, struct far_end, link)
        save_object(saver, &far_end_kind, end);
}
