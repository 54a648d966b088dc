/* A command in a lasting sandbox. The caller's own calls turn its loop, and the poller mirrors what the loop
 * would wait for. */
#pragma once

#include "host/library/command/handle.h"
#include "host/library/visiting.h"

struct lasting {
    glovebox_command handle;
    struct order order;
    struct visiting *visiting;
    struct run_result result;
    struct limits limits; /* the latest */
    int timer, report;
    nanoseconds alarm; /* what the timer is set to */
    unsigned reprieves;
    bool has_pty, input_closed;
};

/* Free `*created` even after a failure, unless it is NULL. */
int lasting_create(struct lasting **created, struct problem *problem);

/* One turn of the loop, which waits no later than `until`. It hangs up once the sentry has no more to say. */
void lasting_turn(struct lasting *run, nanoseconds until);

/* Call after anything that may change what there is to wait for. */
void lasting_refresh(struct lasting *run);
