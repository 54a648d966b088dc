#include "net/inet/tcp.h"
#include "net/inet/udp.h"
#include "net/interface.h"
#include "net/netlink.h"
#include "net/record.h"
#include "net/unix/unix.h"

static const struct field identity_fields[] = {
    FIELD_ANY(struct socket_kind, family),   FIELD_ANY(struct socket_kind, type),
    FIELD_ANY(struct socket_kind, protocol), FIELD_ANY(struct socket_kind, uid),
    FIELD_ANY(struct socket_kind, gid),      FIELD_WITHIN(struct socket_kind, inode, 1, UINT64_MAX),
};

static const struct field fields[] = {
    FIELD_WITHIN(struct socket, state, TCP_ESTABLISHED, TCP_LISTEN),
    FIELD_WITHIN(struct socket, error, 0, UINT8_MAX),
    FIELD_WITHIN(struct socket, shut, 0, SHUT_BOTH),
    FIELD_WITHIN(struct socket, backlog_limit, 0, MAX_BACKLOG),
    FIELD_WITHIN(struct socket, settings.priority, 0, INT_MAX),
    FIELD_WITHIN(struct socket, settings.low_water, 1, INT_MAX),
    FIELD_WITHIN(struct socket, settings.timestamp, 0, SO_TIMESTAMPNS),
    FIELD_WITHIN(struct socket, settings.device, 0, LOOPBACK_INDEX),
    FIELD_WITHIN(struct socket, settings.send_buffer, MIN_SEND_BUFFER, 2 * (uint64_t)MAX_BUFFER),
    FIELD_WITHIN(struct socket, settings.receive_buffer, MIN_RECEIVE_BUFFER, 2 * (uint64_t)MAX_BUFFER),
    FIELD_ANY(struct socket, settings.send_buffer_chosen),
    FIELD_WITHIN(struct socket, settings.send_timeout, 0, NEVER),
    FIELD_WITHIN(struct socket, settings.receive_timeout, 0, NEVER),
    FIELD_BYTES(struct socket, settings.linger),
};

void save_socket(struct saver *saver, struct socket *socket)
{
    bool closed = socket && socket->closed;
    save_number(saver, closed);
    save_reference(saver, closed ? &closed_socket_kind : &open_socket_kind, socket);
}

struct socket *restore_socket(struct restorer *restorer)
{
    return restore_optional(restorer, restore_number(restorer, 1) ? &closed_socket_kind : &open_socket_kind);
}

struct socket *restore_socket_like(struct restorer *restorer, const struct socket *model)
{
    struct socket *socket = restore_socket(restorer);
    restore_require(restorer, !socket || (socket->family == model->family && socket->type == model->type));
    return socket;
}

static void save_state(struct saver *saver, void *object)
{
    struct socket *socket = object;
    struct socket_kind kind = {socket->family, socket->type, socket->protocol,
                               socket->uid,    socket->gid,  socket->inode};
    save_fields(saver, &kind, identity_fields);
    save_fields(saver, socket, fields);
    save_options(saver, &socket_flags, &socket->settings);
    save_credentials(saver, &socket->peer_credentials);
    socket->ops->record->save(saver, socket);
    if (!socket->closed)
        save_file_status(saver, &socket->file);
}

static struct socket *recreate(struct restorer *restorer, struct socket_kind kind)
{
    bool inet = kind.family == AF_INET || kind.family == AF_INET6;
    bool stream = kind.type == SOCK_STREAM, datagram = kind.type == SOCK_DGRAM;
    if (kind.family == AF_UNIX && (stream || datagram || kind.type == SOCK_SEQPACKET) && !kind.protocol)
        return unix_create(restorer->net, kind);
    if (inet && stream && kind.protocol == IPPROTO_TCP)
        return tcp_create(restorer->net, kind);
    if (inet && datagram && (kind.protocol == IPPROTO_UDP || kind.protocol == IPPROTO_UDPLITE))
        return udp_create(restorer->net, kind);
    if (kind.family == AF_NETLINK && (datagram || kind.type == SOCK_RAW) && kind.protocol == NETLINK_ROUTE)
        return netlink_create(restorer->net, kind);
    restore_refuse(restorer);
}

static struct socket *restore_state(struct restorer *restorer, bool closed)
{
    struct socket_kind kind = {0};
    restore_fields(restorer, &kind, identity_fields);
    struct socket *socket = restore_made(restorer, recreate(restorer, kind));
    socket->closed = closed;
    restore_fields(restorer, socket, fields);
    restore_options(restorer, &socket_flags, &socket->settings);
    restore_credentials(restorer, &socket->peer_credentials);
    socket->ops->record->restore(restorer, socket);
    return socket;
}

static void *restore_open(struct restorer *restorer)
{
    return restore_file_status(restorer, &restore_state(restorer, false)->file);
}

/* The reference that its file would have held is the restorer's. */
static void *restore_closed(struct restorer *restorer)
{
    struct socket *socket = restore_state(restorer, true);
    socket->file.refs.count = 0;
    return socket;
}

static void save_links(struct saver *saver, void *object)
{
    struct socket *socket = object;
    save_number(saver, socket->backlog_count);
    LIST_FOR_EACH(connection, &socket->backlog, struct socket, backlog_link)
        save_socket(saver, connection);
    if (socket->ops->record->save_links)
        socket->ops->record->save_links(saver, socket);
}

static void restore_connection(struct restorer *restorer, struct socket *listener)
{
    struct socket *connection = restore_socket_like(restorer, listener);
    restore_require(restorer, connection && !connection->closed && !connection->unaccepted &&
                                  connection->state != TCP_LISTEN);
    connection->unaccepted = true;
    file_get(&connection->file);
    list_append(&listener->backlog, &connection->backlog_link);
    listener->backlog_count++;
}

static void restore_links(struct restorer *restorer, void *object)
{
    struct socket *socket = object;
    for (size_t count = restore_count(restorer, socket->state == TCP_LISTEN ? MAX_BACKLOG + 1 : 0); count;
         count--)
        restore_connection(restorer, socket);
    if (socket->ops->record->restore_links)
        socket->ops->record->restore_links(restorer, socket);
}

/* Only its listener and the restorer hold a connection that has not been accepted. */
static void check(struct restorer *restorer, void *object)
{
    struct socket *socket = object;
    restore_require(restorer, !socket->unaccepted || socket->file.refs.count == 2);
    restore_require(restorer, !socket->closed || (socket->shut == SHUT_BOTH && !socket->received.count));
    restore_require(restorer, !socket->ops->record->consistent || socket->ops->record->consistent(socket));
}

static void release_closed(void *socket)
{
    socket_put(socket);
}

const struct object_kind open_socket_kind = {.tag = "sock",
                                             .family = &file_family,
                                             .save = save_state,
                                             .restore = restore_open,
                                             .save_links = save_links,
                                             .restore_links = restore_links,
                                             .finish = check};

const struct object_kind closed_socket_kind = {.tag = "gone",
                                               .save = save_state,
                                               .restore = restore_closed,
                                               .save_links = save_links,
                                               .restore_links = restore_links,
                                               .finish = check,
                                               .release = release_closed};
