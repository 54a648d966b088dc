/* Gets a sandbox of its own ready for one command, cold or from a template. */
#pragma once

#include "host/broker/launch.h"
#include "host/job/job.h"
#include "host/template/template.h"

struct alone {
    struct launched_sentry sentry;
    struct job job;
    struct request request; /* the caller's, with the template's interpreter */
    struct path python;
    struct template_use template;
    bool has_job;
};

/* After a success, broker_run takes the sentry. Call alone_free afterwards, even after a failure. */
int alone_start(struct alone *alone, const struct request *request, const struct console_setup *console,
                struct problem *problem);
void alone_free(struct alone *alone);
