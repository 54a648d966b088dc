/* The broker's end of base/egress.h. It believes nothing that the sentry says, and never waits for the sentry
 * or an upstream. It also keeps the policy up to date, and takes in the clients of published ports. */
#pragma once

#include "host/egress/gateway.h"

struct egress_service {
    struct gateway gateway;
    int requests_channel, arrivals_channel;
    void (*warn)(const char *text); /* raw text for the operator */

    uint32_t generation;
    struct watch requests, policy;
    struct listener {
        struct watch watch;
        struct timer pause;
        struct egress_service *service;
    } listeners[MAX_PUBLISHED];
};

/* `service` is zeroed but for its channels, `warn` and the gateway's first four fields, all borrowed. */
void egress_start(struct egress_service *service);

/* Takes the policy, and resets the connections that it does not allow. */
void egress_replace_policy(struct egress_service *service, struct policy *policy);

/* Adds what the connectors have refused so far. */
void egress_update_record(struct egress_service *service);

/* Leaves the channels and the published ports alone from now on. Open connections run on. */
void egress_detach(struct egress_service *service);

static inline bool egress_idle(const struct egress_service *service)
{
    return !service->gateway.open;
}

/* After egress_detach: resets the connections that are left, and completes the record. */
void egress_finish(struct egress_service *service);
