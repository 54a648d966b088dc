/* The start of a one-shot sandbox from a snapshot. Until it is restored nothing of the caller's is consumed,
 * so another sentry can take its place. */
#pragma once

#include "host/broker/launch.h"
#include "host/broker/view.h"
#include "host/text/problem.h"

/* Work to do whenever the sentry needs nothing. A step is short, and gives false once none is left. */
struct chore {
    bool (*step)(void *context);
    void *context;
};

/* Serves the sentry until it has restored its snapshot, and gives 0. Otherwise it reaps the sentry, sets the
 * problem, and gives an enum restore_failure, or -1 if the snapshot was not the cause. */
int broker_await_restore(struct launched_sentry *sentry, struct view *view, struct chore chore,
                         struct problem *problem);
