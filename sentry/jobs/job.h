/* A job is one command and all its descendants. base/visit.h has its life as a client sees it.
 *
 * Every living process but INIT_PID's belongs to one. A job lasts while it has a process, a visit, or an
 * outcome that waits for a client, so a handler's job outlives the handler, unless that is a standby's. */
#pragma once

#include "base/visit.h"
#include "sentry/jobs/allowance.h"
#include "sentry/jobs/report.h"
#include "sentry/task.h"

struct job {
    struct kernel *kernel;
    struct tree_node node;
    uint64_t id;
    char label[JOB_LABEL_BYTES];
    struct config config;
    struct invocation invocation;
    enum job_state state;
    nanoseconds started;

    struct list processes;
    struct process *command; /* NULL once it has ended, or become a standby */
    int pid;                 /* the command's */
    bool adopted;
    bool briefing_due;  /* to the standby that it adopted */
    bool stopped;       /* its processes have been killed, and the outcome is decided */
    bool out_of_memory; /* one of them was killed for memory */

    struct standard_streams *streams; /* NULL until its inputs are there */
    struct tree originals;            /* see originals.h */
    bool collects;                    /* it has --out, and its originals are known */
    struct visit *visit;              /* the client's, or NULL */

    struct allowance allowance;
    struct report report;
    struct outcome outcome;
};

/* With `id` 0 it gets the next. NULL when memory is short. */
struct job *job_create(struct kernel *kernel, const struct config *config, uint64_t id);
struct job *job_find(struct kernel *kernel, uint64_t id);

/* Frees every job. No process or visit is left. */
void jobs_destroy(struct kernel *kernel);

/* Receives its strings and inputs through its visit, and starts the command. Where the cause of a failure is
 * the user's, it has called job_fail. */
int job_launch(struct job *job);

/* Kills its processes. The first call decides the outcome. For a one-shot sandbox's job, it is kernel_stop.
 */
void job_stop(struct job *job, enum run_status status, int code);

/* As job_stop with RUN_ERROR. `code` is an enum exit_status. */
void job_fail(struct job *job, int code, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* Ends it with this outcome, unless one has been decided, and leaves its processes alone. */
void job_end(struct job *job, enum run_status status, int code);

/* Its visit lets go. The job is killed unless it is kept, and may be freed. */
void job_release(struct job *job, bool outcome_delivered);

void job_signal(struct job *job, enum signal_scope scope, int signal);

/* Moves the process here, from any job that it was in. */
void job_add_process(struct job *job, struct process *process);

/* The process has just become a zombie, and still has its terminal. */
void job_process_ended(struct process *process);

static inline bool job_is_main(const struct job *job)
{
    return job == job->kernel->job_table.main;
}
