#include "net/inet/inet.h"

#include "net/egress/stand_ins.h"

#include <stdio.h>

enum { FIRST_UNPRIVILEGED_PORT = 1024 };

struct socket *inet_allocate(struct net *net, const struct socket_ops *ops, struct socket_kind kind)
{
    struct socket *socket = socket_allocate(net, ops, kind);
    if (socket) {
        struct inet_socket *self = inet_of(socket);
        self->chosen.address = address_any(kind.family == AF_INET);
        self->local = self->remote = self->chosen;
        inet_settings_reset(&self->settings);
    }
    return socket;
}

static int check_ipv6_bind(const struct inet_socket *self, const struct socket_address *address)
{
    const struct in6_addr *wanted = &address->ipv6.sin6_addr;
    if (IN6_IS_ADDR_MULTICAST(wanted) && self->socket.type == SOCK_STREAM)
        return -EINVAL;
    if (address_is_ipv4(wanted) && self->settings.ipv6_only)
        return -EINVAL;
    bool scoped = address->ipv6.sin6_scope_id || self->socket.settings.device;
    return IN6_IS_ADDR_LINKLOCAL(wanted) && !scoped ? -EINVAL : 0;
}

static int read_bind_address(const struct inet_socket *self, const struct socket_address *address,
                             struct endpoint *wanted)
{
    int family = self->socket.family;
    TRY(endpoint_read(family, address, wanted));
    bool unspecified = family == AF_INET && address->family == AF_UNSPEC && address_is_any(&wanted->address);
    if (address->family != family && !unspecified)
        return -EAFNOSUPPORT;
    if (family == AF_INET6)
        TRY(check_ipv6_bind(self, address));
    if (address_classify(&wanted->address) == ADDRESS_OUTSIDE && !self->settings.free_bind)
        return -EADDRNOTAVAIL;
    return wanted->port && wanted->port < FIRST_UNPRIVILEGED_PORT ? -EACCES : 0;
}

int inet_bind(struct socket *socket, const struct address_request *request)
{
    struct inet_socket *self = inet_of(socket);
    struct endpoint wanted;
    TRY(read_bind_address(self, &request->address, &wanted));
    if (socket->state != TCP_CLOSE || inet_has_port(self))
        return -EINVAL;

    self->local = (struct endpoint){.address = wanted.address};
    if ((wanted.port || !self->settings.defer_port) && port_claim(self, wanted.port) < 0) {
        self->local.address = self->chosen.address;
        return -EADDRINUSE;
    }
    self->chosen = wanted;
    if (!address_is_ipv4(&wanted.address) && !address_is_any(&wanted.address))
        self->settings.ipv6_only = true;
    return 0;
}

int inet_name(struct socket *socket, bool peer, struct socket_address *address)
{
    const struct inet_socket *self = inet_of(socket);
    /* accept gives the peer's name even if the connection has already been reset. */
    bool connected = socket->state != TCP_CLOSE && socket->state != TCP_SYN_SENT;
    if (peer && (!self->remote.port || !(connected || socket->unaccepted)))
        return -ENOTCONN;
    endpoint_write(socket->family, peer ? &self->remote : &self->local, address);
    return 0;
}

void inet_summarise(struct socket *socket, struct socket_summary *summary)
{
    const struct inet_socket *self = inet_of(socket);
    summary->local_address = self->local.address;
    summary->local_port = inet_has_port(self) ? self->local.port : 0;
    summary->remote_address = self->remote.address;
    summary->remote_port = self->remote.port;
}

static int deny(struct net *net, enum route_use use, const struct endpoint *destination)
{
    char target[EGRESS_NAME_BYTES + sizeof ":65535"];
    const char *name = stand_in_name(net, &destination->address);
    if (name)
        (void)snprintf(target, sizeof target, "%s:%u", name, destination->port);
    else
        endpoint_format(destination, target);
    net->denied(net->denied_state, use == ROUTE_SEND ? "send" : "connect", target);
    return -ENETUNREACH;
}

int inet_route(struct inet_socket *self, struct endpoint destination, enum route_use use, struct route *route)
{
    enum address_class class = address_classify(&destination.address);
    bool named = use == ROUTE_CONNECT && stand_in_name(self->socket.net, &destination.address);
    if ((class == ADDRESS_OUTSIDE && !named) || class == ADDRESS_GROUP)
        return deny(self->socket.net, use, &destination);

    struct endpoint source = self->local;
    bool ipv4 =
        address_is_ipv4(&destination.address) || (class == ADDRESS_ANY && address_is_ipv4(&source.address));
    if (ipv4 && self->socket.family == AF_INET6 && self->settings.ipv6_only)
        return -ENETUNREACH;
    if (!ipv4 && address_is_ipv4(&source.address))
        return -EAFNOSUPPORT;
    if (class == ADDRESS_LOOPBACK_BROADCAST && self->socket.type == SOCK_STREAM)
        return -ENETUNREACH;
    if (class == ADDRESS_LOOPBACK_BROADCAST && !self->socket.settings.broadcast)
        return -EACCES;

    enum address_class source_class = address_classify(&source.address);
    if (source_class == ADDRESS_OUTSIDE)
        return -ENETUNREACH;
    if (source_class != ADDRESS_LOOPBACK || address_is_ipv4(&source.address) != ipv4)
        source.address = address_loopback(ipv4);
    if (class == ADDRESS_ANY)
        destination.address = source.address;
    *route = (struct route){source, destination};
    return 0;
}

void inet_disconnect(struct inet_socket *self)
{
    self->remote = (struct endpoint){.address = address_any(self->socket.family == AF_INET)};
    self->local.address = self->chosen.address;
    if (self->chosen.port)
        port_enter(self);
    else
        port_release(self);
}
