/* What the files of the session share. */
#pragma once

#include "sentry/jobs/visits.h"
#include "sentry/session/session.h"

struct session {
    struct client broker; /* or the keeper */
    int snapshot;

    struct watch orders;
    struct freeze_request freeze;
    int save_pipe;
    uint32_t save_flags;
};

/* Says that the sandbox is ready, and takes orders from then on. */
void orders_start(struct session *session);
