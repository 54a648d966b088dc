/* What a sentry needs from outside for as long as it lives: its view of the host's files, introductions to
 * its processes, and the network. */
#pragma once

#include "host/broker/launch.h"
#include "host/egress/service.h"
#include "host/job/job.h"

struct services {
    /* Set by the caller, and borrowed. The rest starts zeroed. */
    struct loop *loop;
    struct launched_sentry *sentry;
    const struct job *job; /* for its view and its network */
    struct egress_record *record;
    struct tally *denied;
    void (*warn)(const char *text);

    struct watch files, processes, death;
    struct timer files_quiet;
    struct egress_service egress;
};

void services_start(struct services *services);

/* Leaves the sentry alone from now on. Its outside connections run on. */
void services_detach(struct services *services);

/* Then gives the upstreams a while to take what the guests sent, unless `*impatient` is or becomes true. */
void services_finish(struct services *services, const bool *impatient);
