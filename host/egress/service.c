#include "host/egress/service.h"

#include "base/channel.h"
#include "base/scope.h"
#include "host/egress/connection.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

/* How long a published port rests when there is no descriptor for its client. */
#define ACCEPT_PAUSE (100 * MILLISECOND)

static void note_connector_denial(void *state, const char *target)
{
    struct gateway *gateway = state;
    tally_add(gateway->denied, "connector", target, 1);
    record_hint(gateway->record, "a connector refused %s; see its methods and paths in --connectors", target);
}

static void take_connector_denials(struct gateway *gateway)
{
    connectors_take_denials(gateway->setup->connectors, note_connector_denial, gateway);
}

/* Gives the request's name in its normal form, or records the denial. The port is 0 for a lookup. */
static int admit(struct gateway *gateway, const char *text, uint16_t port, char name[EGRESS_NAME_BYTES])
{
    const struct egress_setup *setup = gateway->setup;
    size_t length = strnlen(text, EGRESS_NAME_BYTES);
    if (length == EGRESS_NAME_BYTES)
        return -EINVAL;
    bool is_name = name_normalise(text, length, name);
    /* No rule makes a connector's name go upstream. */
    bool is_connector = is_name && connectors_serve(setup->connectors, name, 0);
    if (is_connector ? connectors_serve(setup->connectors, name, port)
                     : is_name && policy_allows(setup->policy, name, port))
        return 0;
    tally_add(gateway->denied, port ? "connect" : "dns", record_target(is_name ? name : text, port).text, 1);
    if (is_name && !is_connector)
        record_refusal(gateway->record, setup->policy, name, port);
    return -EACCES;
}

static int look_up(struct gateway *gateway, const struct egress_request *request)
{
    char name[EGRESS_NAME_BYTES];
    TRY(admit(gateway, request->name, 0, name));
    record_allowed(gateway->record, "dns", name, 0);
    return 0;
}

static int open_link(struct egress_service *service, const struct egress_request *request,
                     struct channel_fds *fds)
{
    struct gateway *gateway = &service->gateway;
    if (!request->port || request->port > UINT16_MAX)
        return -EINVAL;
    uint16_t port = (uint16_t)request->port;
    char name[EGRESS_NAME_BYTES];
    take_connector_denials(gateway);
    TRY(admit(gateway, request->name, port, name));
    bool is_connector = connectors_serve(gateway->setup->connectors, name, port);
    fds->fds[0] = TRY(is_connector ? connection_to_connector(gateway, name, port)
                                   : connection_dial(gateway, name, port));
    fds->count = 1;
    return 0;
}

static int read_policy(const struct policy *policy, uint64_t offset, struct egress_answer *answer)
{
    const char *json = policy_json(policy);
    size_t length = strlen(json);
    offset = MIN(offset, length);
    size_t size = MIN(length - offset, sizeof answer->text);
    memcpy(answer->text, json + offset, size);
    return (int)size;
}

/* Gives the size of the answer's text, or its error. */
static int carry_out(struct egress_service *service, const struct egress_request *request,
                     struct egress_answer *answer, struct channel_fds *fds)
{
    switch (request->operation) {
    case EGRESS_LOOKUP:
        return look_up(&service->gateway, request);
    case EGRESS_CONNECT:
        return open_link(service, request, fds);
    case EGRESS_POLICY:
        return read_policy(service->gateway.setup->policy, request->offset, answer);
    default:
        return -EINVAL;
    }
}

/* A sentry that leaves its answers unread is served no more. */
static void requests_ready(struct watch *watch, short events)
{
    struct egress_service *service = CONTAINER_OF(watch, struct egress_service, requests);
    struct egress_request request;
    long size = channel_receive(watch->fd, &request, sizeof request, NULL, MSG_DONTWAIT);
    if (size == -EAGAIN)
        return;
    struct egress_answer answer;
    CLEANUP(channel_close_fds) struct channel_fds fds = {0};
    int result = size == sizeof request ? carry_out(service, &request, &answer, &fds) : -EINVAL;
    answer.error = MIN(result, 0);
    answer.generation = service->generation;
    size_t answer_size = offsetof(struct egress_answer, text) + (size_t)MAX(result, 0);
    if (!size || channel_send(watch->fd, &answer, answer_size, &fds, MSG_DONTWAIT) < 0) {
        watch->events = 0;
        shutdown(watch->fd, SHUT_RDWR);
    }
}

static void policy_ready(struct watch *watch, short events)
{
    struct egress_service *service = CONTAINER_OF(watch, struct egress_service, policy);
    struct egress_setup *setup = service->gateway.setup;
    if (!policy_watch_changed(&setup->watch, setup->options->policy))
        return;
    struct problem problem = {0};
    if (egress_setup_reload(setup, &problem) < 0) {
        char text[sizeof problem.message + 64];
        snprintf(text, sizeof text, "keeping the old policy: %s", problem.message);
        service->warn(text);
        return;
    }
    service->generation++;
    connections_review(&service->gateway);
}

static void pause_expired(struct timer *timer)
{
    CONTAINER_OF(timer, struct listener, pause)->watch.events = POLLIN;
}

/* A link that the sentry has no room for is closed, which resets the client. */
static void listener_ready(struct watch *watch, short events)
{
    struct listener *listener = CONTAINER_OF(watch, struct listener, watch);
    struct egress_service *service = listener->service;
    const struct published_port *port = &service->gateway.setup->published[listener - service->listeners];
    int client = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client < 0) {
        watch->events = 0;
        timer_start(service->gateway.loop, &listener->pause,
                    deadline_after(errno == EAGAIN ? 0 : ACCEPT_PAUSE));
        return;
    }
    AUTO_FD link = connection_accept(&service->gateway, client, port->host);
    struct egress_arrival arrival = {port->guest};
    if (link >= 0)
        channel_send(service->arrivals_channel, &arrival, sizeof arrival, &(struct channel_fds){{link}, 1},
                     MSG_DONTWAIT);
}

void egress_start(struct egress_service *service)
{
    struct gateway *gateway = &service->gateway;
    const struct egress_setup *setup = gateway->setup;
    gateway->resolver.loop = gateway->loop;
    gateway->resolver.server = &setup->dns;
    service->generation = 1;

    /* The policy is watched first, so that a change counts for every request that comes after it. */
    service->policy = (struct watch){setup->watch.fd, POLLIN, policy_ready};
    service->requests = (struct watch){service->requests_channel, POLLIN, requests_ready};
    loop_watch(gateway->loop, &service->policy);
    loop_watch(gateway->loop, &service->requests);
    for (size_t i = 0; i < setup->published_count; i++) {
        service->listeners[i] = (struct listener){
            {setup->published[i].listener, POLLIN, listener_ready}, {.expired = pause_expired}, service};
        loop_watch(gateway->loop, &service->listeners[i].watch);
    }
}

void egress_replace_policy(struct egress_service *service, struct policy *policy)
{
    policy_free(service->gateway.setup->policy);
    service->gateway.setup->policy = policy;
    service->generation++;
    connections_review(&service->gateway);
}

void egress_update_record(struct egress_service *service)
{
    take_connector_denials(&service->gateway);
}

void egress_detach(struct egress_service *service)
{
    struct loop *loop = service->gateway.loop;
    loop_unwatch(loop, &service->requests);
    for (size_t i = 0; i < service->gateway.setup->published_count; i++) {
        loop_unwatch(loop, &service->listeners[i].watch);
        timer_stop(loop, &service->listeners[i].pause);
    }
}

void egress_finish(struct egress_service *service)
{
    loop_unwatch(service->gateway.loop, &service->policy);
    connections_reset(&service->gateway);
    resolver_finish(&service->gateway.resolver);
    take_connector_denials(&service->gateway);
}
