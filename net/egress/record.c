/* The resolver's connections go on after a restore. A link's broker has gone, so it comes back severed, and
 * resets the guest's end on the loop's first turn: by then everyone who waits for that can be woken. */
#include "net/record.h"
#include "net/egress/far_end.h"
#include "net/egress/stand_ins.h"

/* The most that a DNS question can spell. */
enum { MAX_NAME_LENGTH = 253 };

static void reset(struct far_end *end)
{
    tcp_fail_peer(tcp_of(end->socket), ECONNRESET);
    far_end_destroy(end);
}

static void stop(struct far_end *end, nanoseconds deadline)
{
    reset(end);
}

static void save_end(struct saver *saver, void *object)
{
    const struct far_end *end = object;
    save_reference(saver, &open_socket_kind, end->socket);
    save_number(saver, end->ops == &resolver_end_ops);
}

static void *restore_end(struct restorer *restorer)
{
    static const struct far_end_ops severed_ops = {sizeof(struct far_end), reset, stop};
    struct socket *socket = restore_reference(restorer, &open_socket_kind);
    restore_require(restorer, socket->protocol == IPPROTO_TCP && !socket->attendant);
    const struct far_end_ops *ops = restore_number(restorer, 1) ? &resolver_end_ops : &severed_ops;
    struct far_end *end = restore_made(restorer, far_end_adopt(socket, ops));
    socket_call_attendant(socket);
    return end;
}

const struct object_kind far_end_kind = {.tag = "fend", .save = save_end, .restore = restore_end};

void save_stand_ins(struct saver *saver, const struct net *net)
{
    save_number(saver, net->stand_ins.count);
    for (const struct tree_node *node = tree_first(&net->stand_ins); node; node = tree_next(node)) {
        struct in6_addr address = address_from_ipv4(htonl((uint32_t)node->key));
        save_string(saver, stand_in_name(net, &address));
    }
}

/* Addresses are given out in order, so each name gets its own again. */
void restore_stand_ins(struct restorer *restorer, struct net *net)
{
    size_t count = restore_count(restorer, MAX_STAND_INS);
    for (size_t i = 0; i < count; i++) {
        const char *name = restore_string(restorer, MAX_NAME_LENGTH + 1);
        for (const char *letter = name; *letter; letter++)
            restore_require(restorer, *letter > ' ' && *letter <= '~');
        in_addr_t address = 0;
        restore_try(restorer, stand_in_assign(net, name, &address));
    }
    restore_require(restorer, net->stand_ins.count == count);
}
