#include "host/egress/dial.h"

#include "base/scope.h"
#include "host/policy/address.h"

#include <ifaddrs.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#define DIAL_TIMEOUT (30 * SECOND)

/* How long an address has before the next is tried beside it, and then before one must make way. */
#define HEAD_START (250 * MILLISECOND)
#define TURN (2 * SECOND)

enum { HTTP_FORBIDDEN = 403, HTTP_PROXY_AUTHENTICATION = 407, HTTP_GATEWAY_TIMEOUT = 504 };

static int take_socket(struct attempt *attempt)
{
    loop_unwatch(attempt->dial->gateway->loop, &attempt->watch);
    attempt->dial = NULL;
    return attempt->watch.fd;
}

static void drop_attempts(struct dial *dial)
{
    timer_stop(dial->gateway->loop, &dial->stagger);
    for (size_t i = 0; i < DIAL_ATTEMPTS; i++)
        if (dial->attempts[i].dial)
            close(take_socket(&dial->attempts[i]));
}

void dial_cancel(struct dial *dial)
{
    lookup_cancel(&dial->lookup);
    drop_attempts(dial);
    timer_stop(dial->gateway->loop, &dial->deadline);
}

static void finish(struct dial *dial, int result)
{
    dial_cancel(dial);
    dial->done(dial, result);
}

static void deadline_came(struct timer *timer)
{
    struct dial *dial = CONTAINER_OF(timer, struct dial, deadline);
    finish(dial, dial->error);
}

/* The timer passes it on, so that the dial is not freed beneath its callers. */
static void fail(struct dial *dial, int error)
{
    dial_cancel(dial);
    dial->error = error;
    timer_start(dial->gateway->loop, &dial->deadline, 0);
}

static void start_attempt(struct attempt *attempt, struct dial *dial, struct watch watch)
{
    *attempt = (struct attempt){watch, dial};
    loop_watch(dial->gateway->loop, &attempt->watch);
}

static void fail_at_proxy(struct dial *dial, int error)
{
    record_hint(dial->gateway->record, "cannot reach %s through the proxy: %s; check --proxy", dial->name,
                strerror(-error));
    fail(dial, error);
}

static void proxy_ready(struct watch *watch, short events)
{
    struct attempt *attempt = CONTAINER_OF(watch, struct attempt, watch);
    struct dial *dial = attempt->dial;
    int status = proxy_read_answer(&dial->answer, watch->fd);
    if (status == -EAGAIN)
        return;
    if (status < 0) {
        fail_at_proxy(dial, status);
    } else if (status / 100 == 2) {
        finish(dial, take_socket(attempt));
    } else {
        record_hint(dial->gateway->record, "the proxy answered %d for %s:%u", status, dial->name, dial->port);
        bool refused = status == HTTP_FORBIDDEN || status == HTTP_PROXY_AUTHENTICATION;
        fail(dial, refused ? -EACCES : status == HTTP_GATEWAY_TIMEOUT ? -ETIMEDOUT : -ECONNREFUSED);
    }
}

static void connected(struct dial *dial, int fd)
{
    if (!dial->proxy) {
        finish(dial, fd);
        return;
    }
    drop_attempts(dial);
    start_attempt(dial->attempts, dial, (struct watch){fd, POLLIN, proxy_ready});
    int error = proxy_ask(dial->proxy, fd, dial->name, dial->port);
    if (error < 0)
        fail_at_proxy(dial, error);
}

static void try_next(struct dial *dial, int error);

static void attempt_ready(struct watch *watch, short events)
{
    struct attempt *attempt = CONTAINER_OF(watch, struct attempt, watch);
    struct dial *dial = attempt->dial;
    /* The events may be those of an earlier socket with the same number. */
    if (poll(&(struct pollfd){.fd = watch->fd, .events = POLLOUT}, 1, 0) <= 0)
        return;
    int error = 0;
    getsockopt(watch->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    int fd = take_socket(attempt);
    if (error) {
        close(fd);
        try_next(dial, -error);
    } else {
        connected(dial, fd);
    }
}

static int start_connecting(const struct endpoint *endpoint)
{
    union socket_address address;
    socklen_t size = endpoint_to_socket(endpoint, &address);
    AUTO_FD fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, &address.any, size) && errno != EINPROGRESS))
        return errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL ? -ENETUNREACH : -errno;
    return take_fd(&fd);
}

/* `error` is that of the attempt which has just failed, or 0. */
static void try_next(struct dial *dial, int error)
{
    struct attempt *first = &dial->attempts[0], *second = &dial->attempts[1];
    uint16_t port = dial->proxy ? dial->proxy->endpoint.port : dial->port;
    while (dial->tried < dial->addresses.count) {
        int fd = start_connecting(&(struct endpoint){dial->addresses.items[dial->tried++], port});
        if (fd < 0) {
            /* A host with no route for one family says less than a server that refused. */
            error = error ? error : fd;
            continue;
        }
        struct attempt *slot = first->dial ? second : first;
        if (slot->dial)
            close(take_socket(slot));
        start_attempt(slot, dial, (struct watch){fd, POLLOUT, attempt_ready});
        timer_start(dial->gateway->loop, &dial->stagger,
                    deadline_after(first->dial && second->dial ? TURN : HEAD_START));
        return;
    }
    if (!first->dial && !second->dial)
        (dial->proxy ? fail_at_proxy : fail)(dial, error);
}

static void stagger_expired(struct timer *timer)
{
    try_next(CONTAINER_OF(timer, struct dial, stagger), 0);
}

static bool use_pins(struct dial *dial, const char *name)
{
    const struct egress_setup *setup = dial->gateway->setup;
    struct addresses *addresses = &dial->addresses;
    addresses->count = 0;
    for (size_t i = 0; i < setup->options->pins.count && addresses->count < MAX_ADDRESSES; i++)
        if (!strcmp(setup->pins[i].name, name))
            addresses->items[addresses->count++] = setup->pins[i].address;
    return addresses->count;
}

static void proxy_found(struct lookup *lookup, int error, const struct addresses *found)
{
    struct dial *dial = CONTAINER_OF(lookup, struct dial, lookup);
    dial->addresses = *found;
    try_next(dial, error);
}

static void find_proxy(struct dial *dial)
{
    const struct proxy *proxy = dial->proxy = dial->gateway->setup->proxy;
    dial->lookup.done = proxy_found;
    if (!proxy->name[0])
        proxy_found(&dial->lookup, 0, &(struct addresses){1, {proxy->endpoint.address}});
    else if (use_pins(dial, proxy->name))
        try_next(dial, 0);
    else
        resolver_look_up(&dial->gateway->resolver, &dial->lookup, proxy->name);
}

static const char *why_forbidden(const struct in6_addr *address, const struct ifaddrs *interfaces)
{
    const char *reason = address_forbidden(address);
    for (struct in6_addr own; interfaces && !reason; interfaces = interfaces->ifa_next)
        if (endpoint_address_of(interfaces->ifa_addr, &own) && IN6_ARE_ADDR_EQUAL(&own, address))
            reason = "this host's own";
    return reason;
}

static int deny_address(struct dial *dial, const struct in6_addr *address, const char *reason)
{
    struct address_text text = endpoint_format_address(address);
    char target[EGRESS_NAME_BYTES + sizeof text + sizeof " ()"];
    snprintf(target, sizeof target, "%s (%s)", dial->name, text.text);
    tally_add(dial->gateway->denied, "address", target, 1);
    record_hint(dial->gateway->record,
                "%s leads to a forbidden address (%s); if that is meant, add --resolve %s=%s", dial->name,
                reason, dial->name, text.text);
    return -EACCES;
}

/* Keeps the addresses that may be dialled. A proxy chooses for itself, so with one they all must pass. */
static int vet(struct dial *dial, const struct addresses *found)
{
    struct ifaddrs *interfaces;
    TRY(host_result(getifaddrs(&interfaces)));
    const struct in6_addr *offender = NULL;
    const char *offence = NULL;
    for (size_t i = 0; i < found->count; i++) {
        const char *reason = why_forbidden(&found->items[i], interfaces);
        if (!reason) {
            dial->addresses.items[dial->addresses.count++] = found->items[i];
        } else if (!offender) {
            offender = &found->items[i];
            offence = reason;
        }
    }
    freeifaddrs(interfaces);
    bool refused = offender && (!dial->addresses.count || dial->gateway->setup->proxy);
    return refused ? deny_address(dial, offender, offence) : 0;
}

static void name_found(struct lookup *lookup, int error, const struct addresses *found)
{
    struct dial *dial = CONTAINER_OF(lookup, struct dial, lookup);
    int verdict = error ? 0 : vet(dial, found);
    if (verdict < 0)
        fail(dial, verdict);
    else if (dial->gateway->setup->proxy)
        find_proxy(dial);
    else
        try_next(dial, error);
}

void dial_start(struct dial *dial)
{
    dial->error = -ETIMEDOUT;
    dial->deadline.expired = deadline_came;
    dial->stagger.expired = stagger_expired;
    dial->lookup.done = name_found;
    timer_start(dial->gateway->loop, &dial->deadline, deadline_after(DIAL_TIMEOUT));
    if (use_pins(dial, dial->name))
        try_next(dial, 0);
    else
        resolver_look_up(&dial->gateway->resolver, &dial->lookup, dial->name);
}
