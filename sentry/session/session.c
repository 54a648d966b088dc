#include "base/orders.h"
#include "base/scope.h"
#include "sentry/jobs/inputs.h"
#include "sentry/jobs/job.h"
#include "sentry/jobs/pressure.h"
#include "sentry/jobs/streams.h"
#include "sentry/session/state.h"
#include "sentry/snapshot/snapshot.h"

static bool is_lasting(const struct kernel *kernel)
{
    return kernel->config.mode == SENTRY_LASTING;
}

static int receive_config(struct session *session)
{
    struct visit *visit = &session->broker.visit;
    struct config *config = &visit->kernel->config;
    CLEANUP(channel_close_fds) struct channel_fds fds = {0};
    struct config_body body;
    TRY(control_receive_fds(CHANNEL_CONTROL, &visit->message, &fds, 0));
    if (visit->message.header.kind != CONTROL_CONFIG || !visit_body(visit, &body, sizeof body))
        return -EPROTO;
    *config = config_from_body(&body);
    if (fds.count)
        session->snapshot = fds.fds[--fds.count];
    if (config->mode == SENTRY_ONE_SHOT) {
        config->flags &= JOB_PYTHON;
    } else {
        config->limits.timeout = config->limits.cpu_time = NEVER;
    }
    return 0;
}

int session_open(struct kernel *kernel)
{
    struct session *session = calloc(1, sizeof *session);
    if (!session)
        return -ENOMEM;
    session->snapshot = -1;
    client_init_direct(&session->broker, kernel);
    kernel->session = session;
    return receive_config(session);
}

int session_snapshot(const struct kernel *kernel)
{
    return kernel->session->snapshot;
}

static int restore(struct kernel *kernel)
{
    char problem[SNAPSHOT_PROBLEM_BYTES];
    if (is_lasting(kernel))
        pressure_suspend(kernel);
    kernel->restored = true;
    enum snapshot_part last = kernel->config.files_only ? PART_FILES : PART_PROCESSES;
    int failure = snapshot_restore(kernel, kernel->session->snapshot, last, problem);
    if (!failure && is_lasting(kernel))
        return 0;
    if (!failure)
        return visit_reply(&kernel->session->broker.visit, (struct control_header){.kind = ANSWER_READY},
                           NULL, 0);
    kernel->outcome.restore_failure = (uint64_t)failure;
    kernel_fail(kernel, STATUS_FAILED, "%s", problem);
    return -EINVAL;
}

static int start_main_job(struct kernel *kernel)
{
    struct job *job = kernel->job_table.main = job_create(kernel, &kernel->config, 0);
    if (!job)
        return -ENOMEM;
    job->visit = &kernel->session->broker.visit;
    TRY(job_launch(job));
    streams_attach(job->streams, CHANNEL_STREAMS);
    return 0;
}

static int start_lasting(struct kernel *kernel)
{
    struct visit *keeper = &kernel->session->broker.visit;
    pressure_start(kernel);
    TRY(invocation_receive(&kernel->job_table.inherited, keeper, &(struct invocation){0}));
    char problem[INPUT_PROBLEM_BYTES];
    int error = inputs_take(keeper, keeper->context, problem);
    if (error)
        kernel_fail(kernel, STATUS_FAILED, "%s", problem);
    else
        orders_start(kernel->session);
    return error;
}

int session_start(struct kernel *kernel)
{
    if (kernel->session->snapshot >= 0)
        TRY(restore(kernel));
    TRY(client_enter_home(&kernel->session->broker));
    TRY(is_lasting(kernel) ? start_lasting(kernel) : start_main_job(kernel));
    tasks_thaw(kernel);
    return 0;
}

void session_verify(struct kernel *kernel)
{
    const char *problem = NULL;
    int64_t offset = -1;
    if (!snapshot_verify(kernel->session->snapshot, &offset, &problem)) {
        kernel_stop(kernel, RUN_EXITED, 0);
        return;
    }
    kernel->outcome.restore_failure = RESTORE_DAMAGED;
    if (offset < 0)
        kernel_fail(kernel, STATUS_FAILED, "%s", problem);
    else
        kernel_fail(kernel, STATUS_FAILED, "%s, in the block at byte %ld", problem, offset);
}

void session_abort(struct kernel *kernel)
{
    struct visit *visit = &kernel->session->broker.visit;
    visit_reply(visit, (struct control_header){.kind = CONTROL_OUTCOME}, &kernel->outcome,
                sizeof kernel->outcome);
    visit_reply(visit, (struct control_header){.kind = CONTROL_DONE}, NULL, 0);
}

void session_close(struct kernel *kernel)
{
    struct job *job = kernel->job_table.main;
    if (!job) {
        session_abort(kernel);
        return;
    }
    if (job->streams)
        streams_flush(job->streams);
    job->outcome = kernel->outcome;
    /* A full ledger may not keep the files in. */
    kernel->ledger.limit = UINT64_MAX;
    report_send(job);
}

void session_send_stacks(struct kernel *kernel)
{
    if (kernel->job_table.main)
        report_send_stacks(kernel->job_table.main);
}

void session_destroy(struct kernel *kernel)
{
    jobs_destroy(kernel);
    struct session *session = TAKE(kernel->session);
    if (!session)
        return;
    loop_unwatch(&kernel->loop, &session->orders);
    if (session->broker.visit.context)
        fs_context_put(session->broker.visit.context);
    scope_close(&session->snapshot);
    free(session);
}
