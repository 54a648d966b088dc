/* The table of ports. Its key is the protocol, the port, and whether the socket takes new traffic, so that
 * finding a listener never walks past the connections that it has accepted. */
#include "net/inet/inet.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_EPHEMERAL_PORT = 32768, EPHEMERAL_PORTS = 61000 - FIRST_EPHEMERAL_PORT };

enum role { ROLE_RECEIVER, ROLE_OTHER };

static uint64_t port_key(int protocol, uint16_t port, enum role role)
{
    return (uint64_t)protocol << 32 | (uint64_t)port << 1 | role;
}

static struct inet_socket *entry_up_to(struct tree_node *node, uint64_t last_key)
{
    return node && node->key <= last_key ? TREE_ENTRY(node, struct inet_socket, port_node) : NULL;
}

/* The sockets on one port in turn, receivers first. */
static struct inet_socket *next_on_port(struct net *net, int protocol, uint16_t port, enum role last,
                                        struct inet_socket *previous)
{
    struct tree_node *node = previous ? tree_next(&previous->port_node)
                                      : tree_ceiling(&net->ports, port_key(protocol, port, ROLE_RECEIVER));
    return entry_up_to(node, port_key(protocol, port, last));
}

static struct inet_socket *next_rival(const struct inet_socket *self, uint16_t port,
                                      struct inet_socket *previous)
{
    return next_on_port(self->socket.net, self->socket.protocol, port, ROLE_OTHER, previous);
}

/* Whether traffic for `address` falls within what the socket is bound to. */
static bool covers(const struct inet_socket *self, const struct in6_addr *address)
{
    const struct in6_addr *bound = &self->local.address;
    if (!address_is_any(bound))
        return address_equal(bound, address);
    if (address_is_ipv4(bound))
        return address_is_ipv4(address);
    return !address_is_ipv4(address) || !self->settings.ipv6_only;
}

static bool may_share(const struct socket *one, const struct socket *other)
{
    if (one->settings.reuse_port && other->settings.reuse_port)
        return true;
    return one->settings.reuse_address && other->settings.reuse_address && other->state != TCP_LISTEN;
}

bool port_conflicts(const struct inet_socket *self, uint16_t port)
{
    for (struct inet_socket *other = NULL; (other = next_rival(self, port, other));)
        if (other != self && !may_share(&self->socket, &other->socket) &&
            (covers(self, &other->local.address) || covers(other, &self->local.address)))
            return true;
    return false;
}

bool port_route_taken(const struct inet_socket *self, const struct route *route)
{
    for (struct inet_socket *other = NULL; (other = next_rival(self, route->source.port, other));)
        if (other != self && other->socket.state != TCP_CLOSE && !other->socket.closed &&
            endpoint_equal(&other->local, &route->source) &&
            endpoint_equal(&other->remote, &route->destination))
            return true;
    return false;
}

void port_release(struct inet_socket *self)
{
    if (inet_has_port(self))
        tree_remove(&self->socket.net->ports, &self->port_node);
}

void port_enter(struct inet_socket *self)
{
    const struct socket *socket = &self->socket;
    enum role role = socket->type == SOCK_DGRAM || socket->state == TCP_LISTEN ? ROLE_RECEIVER : ROLE_OTHER;
    port_release(self);
    tree_insert(&socket->net->ports, &self->port_node, port_key(socket->protocol, self->local.port, role));
}

/* Goes round the range, so that a port that was just given up is the last to be handed out again. */
static uint16_t free_port(const struct inet_socket *self)
{
    for (unsigned tries = 0; tries < EPHEMERAL_PORTS; tries++) {
        uint16_t port = FIRST_EPHEMERAL_PORT + self->socket.net->next_port++ % EPHEMERAL_PORTS;
        if (!next_rival(self, port, NULL))
            return port;
    }
    return 0;
}

int port_claim(struct inet_socket *self, uint16_t port)
{
    if (!port)
        port = free_port(self);
    if (!port || port_conflicts(self, port))
        return -EADDRINUSE;
    self->local.port = port;
    port_enter(self);
    return 0;
}

struct inet_socket *port_next_receiver(struct net *net, int protocol, const struct route *route,
                                       struct inet_socket *previous)
{
    struct inet_socket *other = previous;
    while ((other = next_on_port(net, protocol, route->destination.port, ROLE_RECEIVER, other))) {
        bool hears = other->socket.state != TCP_ESTABLISHED || endpoint_equal(&other->remote, &route->source);
        if (hears && covers(other, &route->destination.address))
            break;
    }
    return other;
}

/* The most specific socket wins. Those that share a port split its traffic by source. */
static uint64_t rank(const struct inet_socket *self, const struct route *route)
{
    const struct socket *socket = &self->socket;
    uint64_t fit = (socket->state == TCP_ESTABLISHED ? 4U : 0U) |
                   (address_is_any(&self->local.address) ? 0U : 2U) | (socket->family == AF_INET ? 1U : 0U);
    uint32_t share = 0;
    if (socket->settings.reuse_port)
        share = (uint32_t)XXH64(&route->source.port, sizeof route->source.port, socket->inode);
    return fit << 32 | share;
}

struct inet_socket *port_find_receiver(struct net *net, int protocol, const struct route *route)
{
    struct inet_socket *best = NULL;
    for (struct inet_socket *other = NULL; (other = port_next_receiver(net, protocol, route, other));)
        if (!best || rank(other, route) >= rank(best, route))
            best = other;
    return best;
}
