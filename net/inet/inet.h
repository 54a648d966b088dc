/* What TCP and UDP share: addresses, ports, the choice of a route, and the options of IPv4 and IPv6. */
#pragma once

#include "net/record.h"

enum { DEFAULT_HOP_LIMIT = 64 };

/* The settings that each version of IP has. */
struct ip_settings {
    int hop_limit, traffic_class, mtu_discovery, multicast_hops, multicast_loop, multicast_all;
    int wants_destination, wants_hop_limit, wants_traffic_class, wants_original_destination, wants_errors;
};

struct inet_settings {
    struct ip_settings ipv4, ipv6;
    int ipv6_only, free_bind, defer_port, dont_fragment;
};

struct inet_socket {
    struct socket socket;
    struct endpoint local, remote;
    struct endpoint chosen; /* what bind asked for, which is all that outlasts a disconnection */
    struct tree_node port_node;
    struct inet_settings settings;
};

static inline struct inet_socket *inet_of(struct socket *socket)
{
    return CONTAINER_OF(socket, struct inet_socket, socket);
}

static inline bool inet_has_port(const struct inet_socket *self)
{
    return tree_linked(&self->port_node);
}

struct route {
    struct endpoint source, destination;
};

enum route_use { ROUTE_CONNECT, ROUTE_SEND };

/* NULL when memory is short. */
struct socket *inet_allocate(struct net *net, const struct socket_ops *ops, struct socket_kind kind);

int inet_bind(struct socket *socket, const struct address_request *request);
int inet_name(struct socket *socket, bool peer, struct socket_address *address);
void inet_summarise(struct socket *socket, struct socket_summary *summary);

/* The one place that decides where a socket can reach. Outside the sandbox, it can only connect to a
 * stand-in. Anything else gets -ENETUNREACH, and is reported.
 *
 * A UDP socket may connect too, though never send, because that is how C libraries rank a name's addresses.
 */
int inet_route(struct inet_socket *self, struct endpoint destination, enum route_use use,
               struct route *route);

/* Gives up the peer, and any address or port that bind did not ask for. */
void inet_disconnect(struct inet_socket *self);

/* record.c. Whether the socket holds its port is in the network's own record. */
void save_inet(struct saver *saver, const struct inet_socket *self);
void restore_inet(struct restorer *restorer, struct inet_socket *self);

/* options.c */
extern const struct option_table inet_options;
void inet_settings_reset(struct inet_settings *settings);
int inet_set_option(struct socket *socket, const struct option *option);
int inet_get_option(struct socket *socket, struct option *option);

/* Checks a send's control messages, and applies them to the packet's header, which may be NULL. */
int inet_read_control(struct inet_socket *self, struct message *message, struct packet *header);
void inet_put_control(struct inet_socket *self, struct message *message, const struct packet *packet);

/* ports.c */

/* Takes `port` for the socket's local address, or with 0 any free one. -EADDRINUSE if it cannot. */
int port_claim(struct inet_socket *self, uint16_t port);
void port_release(struct inet_socket *self);

/* Files the socket under `local.port` with no check. Call it again when it starts or stops listening. */
void port_enter(struct inet_socket *self);

bool port_conflicts(const struct inet_socket *self, uint16_t port);

/* Whether another live connection has the same two ends. */
bool port_route_taken(const struct inet_socket *self, const struct route *route);

/* The listener or UDP socket that best fits the route's destination, or NULL. */
struct inet_socket *port_find_receiver(struct net *net, int protocol, const struct route *route);

/* Each that fits in turn, for a broadcast. `previous` is NULL at first. */
struct inet_socket *port_next_receiver(struct net *net, int protocol, const struct route *route,
                                       struct inet_socket *previous);
