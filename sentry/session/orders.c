/* The keeper's orders. They wait while the tasks are being frozen. */
#include "base/orders.h"
#include "base/scope.h"
#include "sentry/budget.h"
#include "sentry/jobs/job.h"
#include "sentry/jobs/streams.h"
#include "sentry/session/state.h"
#include "sentry/snapshot/snapshot.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

static struct kernel *kernel_of(const struct session *session)
{
    return session->broker.visit.kernel;
}

static void answer(struct session *session, enum order_kind kind, const void *body, size_t size)
{
    visit_reply(&session->broker.visit, (struct control_header){.kind = kind}, body, size);
}

/* Those that neither rest nor have just been dismissed from a rest. */
static unsigned count_visits(const struct job_table *table)
{
    unsigned count = 0;
    LIST_FOR_EACH(client, &table->visits, struct client, link)
        count += client->reason != PARTED_RESTING;
    TREE_FOR_EACH(job, &table->by_id, struct job, node)
        count -= streams_resting(job->streams);
    return count;
}

static void tell_status(struct session *session, enum order_kind kind)
{
    struct kernel *kernel = kernel_of(session);
    const struct job_table *table = &kernel->job_table;
    unsigned visits = count_visits(table);
    struct sandbox_status status = {.platform = kernel->outcome.platform,
                                    .layers = kernel->outcome.layers,
                                    .visits = visits,
                                    .has_standby = table->standby != NULL,
                                    .visits_taken = table->visits_taken,
                                    .syscalls = kernel->outcome.syscalls,
                                    .cpu = budget_guest_cpu(kernel) + table->sentry_shared,
                                    .peak_memory = table->peak_memory,
                                    .memory = ledger_used(&kernel->ledger),
                                    .unvisited = visits ? 0 : monotonic_now() - table->last_visit};
    TREE_FOR_EACH(job, &table->by_id, struct job, node) {
        status.jobs += job->state <= JOB_RUNNING;
        LIST_FOR_EACH(process, &job->processes, struct process, job_link)
            status.processes += process != table->standby;
    }
    answer(session, kind, &status, sizeof status);
}

static void thaw(struct session *session)
{
    struct kernel *kernel = kernel_of(session);
    session->save_flags = 0;
    platform_hold(kernel->platform, false);
    tasks_thaw(kernel);
    visits_hold(kernel, false);
}

/* Output that goes now is not in the snapshot, and so is not repeated after a restore. */
static void flush_jobs(struct kernel *kernel)
{
    TREE_FOR_EACH(job, &kernel->job_table.by_id, struct job, node)
        if (job->streams)
            streams_flush(job->streams);
}

/* `restless` says why the tasks are not all frozen, if they were to be. */
static void save(struct session *session, const char *restless)
{
    struct kernel *kernel = kernel_of(session);
    struct save_result result = {.files_only = restless || session->save_flags & SAVE_FILES_ONLY};
    flush_jobs(kernel);
    /* A guest that still runs can write to a file that it has mapped. */
    if (result.files_only)
        platform_hold(kernel->platform, true);
    enum snapshot_part last = result.files_only ? PART_FILES : PART_PROCESSES;
    result.error = (uint32_t)-snapshot_save(kernel, session->save_pipe, last, result.problem);
    close(session->save_pipe);
    if (restless && !result.error)
        (void)snprintf(result.problem, sizeof result.problem, "%s", restless);
    answer(session, ANSWER_SAVED, &result, sizeof result);
    if (result.error || !(session->save_flags & SAVE_AND_STAY))
        thaw(session);
}

static void begin_save(struct session *session, uint32_t flags, int pipe)
{
    struct kernel *kernel = kernel_of(session);
    if (flags & SAVE_IF_UNVISITED && count_visits(&kernel->job_table)) {
        close(pipe);
        struct save_result result = {.error = EBUSY, .problem = "the sandbox is in use"};
        answer(session, ANSWER_SAVED, &result, sizeof result);
        return;
    }
    TREE_FOR_EACH(job, &kernel->job_table.by_id, struct job, node)
        if (flags & SAVE_AND_STAY)
            streams_dismiss_resting(job->streams);
    session->save_pipe = pipe;
    session->save_flags = flags;
    visits_hold(kernel, true);
    if (flags & SAVE_FILES_ONLY) {
        save(session, NULL);
        return;
    }
    session->orders.events = 0;
    platform_hold(kernel->platform, false);
    tasks_freeze(kernel, &session->freeze);
}

static void take_order(struct session *session, int flags)
{
    struct kernel *kernel = kernel_of(session);
    struct control_message *order = &session->broker.visit.message;
    CLEANUP(channel_close_fds) struct channel_fds fds = {0};
    int error = control_receive_fds(CHANNEL_CONTROL, order, &fds, flags);
    uint32_t kind = error ? 0 : order->header.kind;
    if (kind == ORDER_VISIT) {
        /* If the host had no room for both, the client finds its channels closed. */
        if (fds.count == 2) {
            visits_accept(kernel, fds.fds[0], fds.fds[1]);
            fds.count = 0;
        }
    } else if (kind == ORDER_SAVE) {
        begin_save(session, order->header.detail, fds.count ? fds.fds[--fds.count] : -1);
    } else if (kind == ORDER_THAW) {
        thaw(session);
    } else if (kind == ORDER_STATUS) {
        tell_status(session, ANSWER_STATUS);
    } else if (kind == ORDER_END) {
        visits_end(kernel, order->header.detail == PARTED_PAUSED ? PARTED_PAUSED : PARTED_ENDED);
        kernel_stop(kernel, RUN_EXITED, 0);
    } else if (error != -EAGAIN) {
        kernel_fail(kernel, STATUS_FAILED,
                    error == -EPIPE ? "the keeper has gone" : "a malformed order came");
    }
}

/* Keeps the loop waiting, so that nothing moves on from the snapshot. */
static void stay(struct session *session)
{
    while (session->save_flags & SAVE_AND_STAY && session->orders.events && !kernel_of(session)->stopping)
        take_order(session, 0);
}

static void frozen(struct freeze_request *request, const char *problem)
{
    struct session *session = CONTAINER_OF(request, struct session, freeze);
    nanoseconds began = allowances_begin_turn(kernel_of(session), NULL);
    session->orders.events = POLLIN;
    save(session, problem);
    stay(session);
    allowances_end_turn(kernel_of(session), began);
}

static void order_ready(struct watch *watch, short events)
{
    struct session *session = CONTAINER_OF(watch, struct session, orders);
    nanoseconds began = allowances_begin_turn(kernel_of(session), NULL);
    take_order(session, MSG_DONTWAIT);
    stay(session);
    allowances_end_turn(kernel_of(session), began);
}

void orders_start(struct session *session)
{
    struct kernel *kernel = kernel_of(session);
    session->freeze.done = frozen;
    session->orders = (struct watch){.fd = CHANNEL_CONTROL, .events = POLLIN, .ready = order_ready};
    loop_watch(&kernel->loop, &session->orders);
    kernel->job_table.last_visit = monotonic_now();
    kernel->job_table.sentry_seen = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    tell_status(session, ANSWER_READY);
}
