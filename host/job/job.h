/* A job is a request made ready for the broker: its files are found and checked, and its view is built. */
#pragma once

#include "host/broker/view.h"
#include "host/egress/setup.h"
#include "host/job/inputs.h"
#include "host/job/request.h"
#include "host/text/path.h"

/* Where a --mount shows up in the guest, and what it shows. */
struct path job_mount_place(const char *pair, struct path *host);

struct job {
    struct limits limits;
    struct strings arguments, environment, exposed; /* as in struct config */
    struct strings folder;                          /* the guest's to start in, or none */
    bool in_visit, attaches; /* to a lasting sandbox; with the second there is nothing to send */
    struct strings warnings; /* for the user; raw text */
    struct view *view;
    struct path python; /* the interpreter that the view shows, or empty */
    struct egress_setup *network;
    struct inputs inputs;
    const char *out_path;
    int stdin_fd, out_fd, trace_fd; /* -1 for those not asked for */
};

/* Call job_free afterwards, even after a failure. The request outlives the job. */
int job_prepare(struct job *job, const struct request *request, struct problem *problem);

/* The same for a command in a lasting sandbox, which has its own view, network and variables. `python` may be
 * NULL, and `connectors` is the sandbox's option. */
int job_prepare_visit(struct job *job, const struct request *request, const char *python,
                      const char *connectors, struct problem *problem);

void job_free(struct job *job);
