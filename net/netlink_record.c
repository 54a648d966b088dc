#include "net/netlink.h"
#include "net/record.h"

static void save_netlink(struct saver *saver, struct socket *socket)
{
    const struct netlink_socket *self = netlink_of(socket);
    save_number(saver, self->port.key);
    save_number(saver, self->groups);
    save_plain_queue(saver, &socket->received);
}

static void restore_netlink(struct restorer *restorer, struct socket *socket)
{
    struct netlink_socket *self = netlink_of(socket);
    struct tree *ports = &socket->net->netlink_ports;
    uint64_t id = restore_number(restorer, UINT32_MAX);
    restore_require(restorer, !socket->closed && socket->state == TCP_CLOSE && !tree_find(ports, id));
    if (id)
        tree_insert(ports, &self->port, id);
    self->groups = (uint32_t)restore_number(restorer, UINT32_MAX);
    restore_plain_queue(restorer, &socket->received);
}

const struct socket_record netlink_record = {.save = save_netlink, .restore = restore_netlink};
