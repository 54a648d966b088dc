/* What the kernel holds of its jobs and visits. A zeroed table is empty. */
#pragma once

#include "base/clock.h"
#include "base/tree.h"
#include "base/wait.h"
#include "sentry/jobs/invocation.h"

struct job;
struct process;

struct job_table {
    struct tree by_id;
    uint64_t last_id;
    struct job *main;            /* a one-shot sandbox's, whose end and limits are the kernel's */
    struct invocation inherited; /* the environment and exposed files of every job */
    struct wait_queue released;  /* a visit has let go of its job */

    struct process *standby;
    uint64_t host_changes; /* when it began to wait */
    struct wait_queue adopted;

    struct list visits;
    unsigned visit_count;
    uint64_t visits_taken;
    nanoseconds last_visit; /* when one last ended, or began to rest */
    bool visits_held;

    /* These belong to sentry/jobs/allowance.h. */
    struct job *served; /* by the fiber that runs */
    nanoseconds sentry_seen, sentry_shared, own_turns, refine_after;
    uint64_t peak_memory;
};
