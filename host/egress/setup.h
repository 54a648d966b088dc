/* The network's options, checked and made ready before anything runs. */
#pragma once

#include "host/connector/connectors.h"
#include "host/egress/options.h"
#include "host/egress/policy_watch.h"
#include "host/egress/proxy.h"
#include "host/policy/policy.h"

enum { MAX_PUBLISHED = 64 };

struct pin {
    char name[EGRESS_NAME_BYTES];
    struct in6_addr address;
};

struct published_port {
    int listener;
    uint16_t host, guest;
};

struct egress_setup {
    const struct egress_options *options;
    struct policy *policy; /* the one in force */
    struct policy_watch watch;
    struct pin *pins;    /* one for each in `options` */
    struct endpoint dns; /* with port 0 for the host's resolver */
    struct proxy *proxy; /* or NULL */
    struct connector_route route;
    struct connectors *connectors;
    size_t published_count;
    struct published_port published[MAX_PUBLISHED];
};

/* The options outlive the setup. Call egress_setup_free on `*result` afterwards, even after a failure. */
int egress_setup_create(const struct egress_options *options, struct egress_setup **result,
                        struct strings *warnings, struct problem *problem);
void egress_setup_free(struct egress_setup *setup); /* accepts NULL */

/* Reads the policy again. After a failure the old one is still in force. */
int egress_setup_reload(struct egress_setup *setup, struct problem *problem);
