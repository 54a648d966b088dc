#include "host/egress/resolver.h"

#include "base/egress.h"

/* Debian 12 has only the calls that later versions deprecate. */
#define CARES_NO_DEPRECATED
#include <ares.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

/* A cancelled query runs on, so there can be more queries than links. */
enum { MAX_QUERIES = 2 * EGRESS_MAX_LINKS, FIRST_WAIT_MILLISECONDS = 1000, TRIES = 3 };

struct query {
    struct resolver *resolver;
    struct lookup *lookup; /* NULL once cancelled */
};

static void set_timer(struct resolver *resolver)
{
    struct timeval wait;
    bool due = ares_timeout(resolver->channel, NULL, &wait);
    timer_start(resolver->loop, &resolver->timer,
                due ? deadline_after(wait.tv_sec * SECOND + wait.tv_usec * MICROSECOND) : NEVER);
}

static void timer_expired(struct timer *timer)
{
    struct resolver *resolver = CONTAINER_OF(timer, struct resolver, timer);
    ares_process_fd(resolver->channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    set_timer(resolver);
}

static void socket_ready(struct watch *watch, short events)
{
    struct resolver *resolver = CONTAINER_OF(watch, struct resolver_socket, watch)->resolver;
    ares_process_fd(resolver->channel, events & ~POLLOUT ? watch->fd : ARES_SOCKET_BAD,
                    events & POLLOUT ? watch->fd : ARES_SOCKET_BAD);
    set_timer(resolver);
}

/* The socket's slot, or else a free one. */
static struct resolver_socket *slot_for(struct resolver *resolver, int fd)
{
    struct resolver_socket *vacant = NULL;
    for (struct resolver_socket *slot = resolver->sockets; slot < resolver->sockets + RESOLVER_SOCKETS;
         slot++) {
        if (!slot->resolver)
            vacant = slot;
        else if (slot->watch.fd == fd)
            return slot;
    }
    return vacant;
}

/* With no slot for a socket, its queries time out. */
static void socket_changed(void *state, ares_socket_t fd, int readable, int writable)
{
    struct resolver *resolver = state;
    struct resolver_socket *slot = slot_for(resolver, fd);
    if (!slot)
        return;
    short events = (short)((readable ? POLLIN : 0) | (writable ? POLLOUT : 0));
    if (!events)
        loop_unwatch(resolver->loop, &slot->watch);
    else if (!slot->resolver)
        loop_watch(resolver->loop, &slot->watch);
    *slot = (struct resolver_socket){{fd, events, socket_ready}, events ? resolver : NULL};
}

static int use_server(ares_channel channel, const struct endpoint *server)
{
    union socket_address address;
    endpoint_to_socket(server, &address);
    struct ares_addr_port_node node = {
        .family = address.any.sa_family, .udp_port = server->port, .tcp_port = server->port};
    if (node.family == AF_INET)
        node.addr.addr4 = address.v4.sin_addr;
    else
        memcpy(&node.addr.addr6, &address.v6.sin6_addr, sizeof node.addr.addr6);
    return ares_set_servers_ports(channel, &node);
}

static int start(struct resolver *resolver)
{
    /* Older versions heed only the empty list of domains, and newer ones only the flag. */
    struct ares_options options = {.flags = ARES_FLAG_NOSEARCH | ARES_FLAG_NOALIASES,
                                   .timeout = FIRST_WAIT_MILLISECONDS,
                                   .tries = TRIES,
                                   .sock_state_cb = socket_changed,
                                   .sock_state_cb_data = resolver};
    int chosen =
        ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_DOMAINS | ARES_OPT_SOCK_STATE_CB;
    ares_channel channel;
    if (ares_init_options(&channel, &options, chosen) != ARES_SUCCESS)
        return -EHOSTUNREACH;
    if (resolver->server->port && use_server(channel, resolver->server) != ARES_SUCCESS) {
        ares_destroy(channel);
        return -EHOSTUNREACH;
    }
    resolver->channel = channel;
    resolver->timer.expired = timer_expired;
    return 0;
}

/* Takes the next address of the family, and gives the node to go on from. */
static const struct ares_addrinfo_node *take_next(const struct ares_addrinfo_node *node, int family,
                                                  struct addresses *found)
{
    while (node && node->ai_family != family)
        node = node->ai_next;
    if (!node || found->count == MAX_ADDRESSES)
        return NULL;
    found->count += endpoint_address_of(node->ai_addr, &found->items[found->count]);
    return node->ai_next;
}

static void answered(void *state, int status, int timeouts, struct ares_addrinfo *answer)
{
    struct addresses found = {0};
    if (answer) {
        for (const struct ares_addrinfo_node *v4 = answer->nodes, *v6 = v4; v4 || v6;) {
            v4 = take_next(v4, AF_INET, &found);
            v6 = take_next(v6, AF_INET6, &found);
        }
        ares_freeaddrinfo(answer);
    }
    struct query *query = state;
    struct lookup *lookup = query->lookup;
    query->resolver->pending--;
    free(query);
    if (!lookup)
        return;
    lookup->query = NULL;
    int error = status == ARES_ETIMEOUT ? -ETIMEDOUT : -EHOSTUNREACH;
    lookup->done(lookup, found.count ? 0 : error, &found);
}

static int ask(struct resolver *resolver, struct lookup *lookup, const char *name)
{
    if (!resolver->channel)
        TRY(start(resolver));
    lookup->query = resolver->pending < MAX_QUERIES ? malloc(sizeof *lookup->query) : NULL;
    if (!lookup->query)
        return -ENOBUFS;
    *lookup->query = (struct query){resolver, lookup};
    resolver->pending++;
    /* Sorting would connect a socket to each address before it has been vetted. */
    struct ares_addrinfo_hints hints = {
        .ai_flags = ARES_AI_NOSORT, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
    ares_getaddrinfo(resolver->channel, name, NULL, &hints, answered, lookup->query);
    set_timer(resolver);
    return 0;
}

void resolver_look_up(struct resolver *resolver, struct lookup *lookup, const char *name)
{
    int error = ask(resolver, lookup, name);
    if (error < 0)
        lookup->done(lookup, error, &(struct addresses){0});
}

void lookup_cancel(struct lookup *lookup)
{
    if (lookup->query)
        TAKE(lookup->query)->lookup = NULL;
}

void resolver_finish(struct resolver *resolver)
{
    if (resolver->channel)
        ares_destroy(TAKE(resolver->channel));
    timer_stop(resolver->loop, &resolver->timer);
}
