#include "net/unix/rights.h"
#include "net/unix/unix.h"

#include <string.h>

static void save_unix(struct saver *saver, struct socket *socket)
{
    const struct unix_socket *self = unix_of(socket);
    save_bytes(saver, &self->name.storage, self->name.size);
    save_number(saver, tree_linked(&self->name_node));
    if (tree_linked(&self->name_node))
        save_number(saver, unix_bound_inode(self));
}

static void restore_unix(struct restorer *restorer, struct socket *socket)
{
    struct unix_socket *self = unix_of(socket);
    bool may_listen = socket->type != SOCK_DGRAM;
    bool active = socket->state == TCP_ESTABLISHED || (socket->state == TCP_LISTEN && may_listen);
    restore_require(restorer, socket->state == TCP_CLOSE || (active && !socket->closed));

    /* A path that fills sun_path has its NUL after it. */
    struct socket_address *name = &self->name;
    const void *bytes = restore_bytes(restorer, sizeof name->local + 1, &name->size);
    memcpy(&name->storage, bytes, MIN(name->size, sizeof name->local));
    restore_require(restorer, !name->size || (name->size > sizeof name->family && name->family == AF_UNIX));
    if (restore_number(restorer, !socket->closed))
        restore_try(restorer, unix_bind_again(self, restore_number(restorer, UINT64_MAX)));
}

static void save_traffic(struct saver *saver, struct socket *socket)
{
    struct unix_socket *self = unix_of(socket);
    save_socket(saver, self->peer ? &self->peer->socket : NULL);
    save_number(saver, list_linked(&self->peer_waiter.link));
    save_number(saver, socket->received.count);
    LIST_FOR_EACH(packet, &socket->received.packets, struct packet, link) {
        /* The bytes that have been read count against the sender until the rest are. */
        save_packet(saver, packet, 0);
        save_number(saver, packet->consumed);
        save_socket(saver, packet->local.sender);
        save_credentials(saver, &packet->local.credentials);
        save_rights(saver, packet->local.rights);
    }
}

static void restore_message(struct restorer *restorer, struct socket *receiver)
{
    struct packet *packet = restore_packet(restorer, 2 * (size_t)MAX_BUFFER);
    bool stream = receiver->type == SOCK_STREAM;
    packet->consumed = restore_number(restorer, stream ? packet->size : 0);
    struct socket *sender = restore_socket_like(restorer, receiver);
    restore_require(restorer, sender && (!stream || packet_unread(packet)));
    packet->local.sender = socket_get(sender);
    unix_of(sender)->unreceived += packet->size + PACKET_OVERHEAD;
    restore_credentials(restorer, &packet->local.credentials);
    packet->local.rights = restore_rights(restorer);
    packet_queue_put_back(&receiver->received, packet);
}

static void restore_traffic(struct restorer *restorer, struct socket *socket)
{
    struct socket *peer = restore_socket_like(restorer, socket);
    restore_require(restorer, !peer == (socket->state != TCP_ESTABLISHED));
    if (peer)
        unix_of(socket)->peer = unix_of(socket_get(peer));
    if (restore_number(restorer, peer != NULL))
        unix_watch_peer(unix_of(socket));
    for (size_t count = restore_count(restorer, SIZE_MAX); count; count--)
        restore_message(restorer, socket);
}

/* Nothing may reach the queue of a closed socket, and a connection's end learns of the close from its peer.
 */
static bool consistent(struct socket *socket)
{
    const struct unix_socket *self = unix_of(socket), *peer = self->peer;
    if (!peer || socket->type == SOCK_DGRAM)
        return true;
    return peer->socket.closed ? socket->shut == SHUT_BOTH : peer->peer == self;
}

const struct socket_record unix_record = {save_unix, restore_unix, save_traffic, restore_traffic, consistent};
