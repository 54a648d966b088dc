/* What the parts of the broker's network share. From the top: the service answers the sentry and makes
 * connections; a connection judges what its pump carries; a dial finds and reaches its upstream. */
#pragma once

#include "base/list.h"
#include "host/egress/record.h"
#include "host/egress/resolver.h"
#include "host/egress/setup.h"

struct gateway {
    struct loop *loop;
    struct egress_setup *setup;
    struct egress_record *record;
    struct tally *denied;

    struct resolver resolver;
    struct list connections;
    size_t open, pipes;
    uint64_t made, sent; /* as the caps count them */
    bool sent_too_much;
};
