/* What a visit's fiber does: it serves requests until one ties it to a job, and then attends to that job. */
#include "sentry/jobs/job.h"
#include "sentry/jobs/streams.h"
#include "sentry/jobs/visits.h"
#include "sentry/signal/signal.h"

#include <poll.h>

/* Besides 0, after which another request may follow, and an error. */
enum { VISIT_OVER = 1 };

static int refuse(struct visit *visit, int error, const char *text)
{
    return visit_reply(visit, (struct control_header){.kind = VISIT_REFUSED, .detail = (uint32_t)error}, text,
                       strlen(text));
}

static int refuse_malformed(struct visit *visit)
{
    TRY(refuse(visit, EPROTO, "the request is malformed"));
    return VISIT_OVER;
}

static int send_info(struct visit *visit, const struct job *job)
{
    struct job_info info = {.id = job->id,
                            .pid = job->pid,
                            .state = job->state,
                            .flags = job->config.flags,
                            .attached = job->visit && !streams_resting(job->streams),
                            .adopted = job->adopted,
                            .age = monotonic_now() - job->started,
                            .cpu = job->allowance.guest + job->allowance.sentry,
                            .dropped = job->streams ? streams_dropped(job->streams) : 0};
    if (job->streams && streams_input_ended(job->streams))
        info.flags |= JOB_NO_INPUT;
    LIST_FOR_EACH(process, &job->processes, struct process, job_link)
        info.processes++;
    memcpy(info.label, job->label, sizeof info.label);
    info.command_size = (uint32_t)MIN(invocation_list_bytes(&job->invocation, false), sizeof info.command);
    if (info.command_size)
        memcpy(info.command, job->invocation.strings, info.command_size);
    return visit_reply(visit, (struct control_header){.kind = VISIT_JOB}, &info, sizeof info);
}

static bool holds_only_the_standby(const struct job *job)
{
    const struct process *first = LIST_FIRST_OF(&job->processes, struct process, job_link);
    return job->state == JOB_LINGERING && first == job->kernel->job_table.standby &&
           first == LIST_LAST_OF(&job->processes, struct process, job_link);
}

static struct job *find_named(struct kernel *kernel, const struct job_name *name)
{
    if (name->id || !name->label[0])
        return job_find(kernel, name->id);
    struct job *newest = NULL;
    TREE_FOR_EACH(job, &kernel->job_table.by_id, struct job, node)
        if (!strncmp(job->label, name->label, sizeof job->label))
            newest = job;
    return newest;
}

static bool take_signal(const struct visit *visit, struct job_signal *order)
{
    return visit_body(visit, order, sizeof *order) && signal_valid(order->signal) &&
           order->scope <= SIGNAL_JOB;
}

/* Entries that come after the command has failed to start are passed over. */
static int serve_attached(struct job *job)
{
    struct job_signal order;
    uint32_t kind = job->visit->message.header.kind;
    if (kind == VISIT_DETACH)
        client_part(client_of(job->visit), PARTED_DETACHED);
    else if (kind == VISIT_SIGNAL && take_signal(job->visit, &order))
        job_signal(job, order.scope, order.signal);
    else if (job->pid)
        return -EPROTO;
    return 0;
}

static int await_end(struct job *job)
{
    struct visit *visit = job->visit;
    for (;;) {
        TRY(report_send_trace(job));
        if (job->state == JOB_ENDED && (!job->streams || streams_flush(job->streams)))
            return 0;
        int result = visit_try_receive(visit);
        if (result == -EAGAIN && !job->report.trace_due)
            TRY(caller_block(&visit->caller, NEVER));
        else if (result != -EAGAIN)
            TRY(result ?: serve_attached(job) ?: caller_yield(&visit->caller));
    }
}

static int deliver(struct job *job)
{
    TRY(send_info(job->visit, job));
    if (job->streams)
        streams_attach(job->streams, client_of(job->visit)->streams);
    TRY(await_end(job));
    if (job->streams)
        streams_detach(job->streams);
    TRY(report_send(job));
    report_send_stacks(job);
    return 0;
}

static int attend(struct job *job)
{
    struct client *client = client_of(job->visit);
    int error = deliver(job);
    if (client->parting && client->reason != PARTED_ENDED)
        job->config.flags |= JOB_KEPT;
    if (job->streams) {
        /* The snapshot of a pause would not hold what came now. */
        if (!client->parting || client->reason != PARTED_PAUSED)
            streams_catch_up(job->streams);
        client->inputs_taken = streams_inputs_taken(job->streams);
    }
    client->parting &= error != 0;
    job_release(job, !error);
    return VISIT_OVER;
}

static void explain_failure(struct job *job, int error)
{
    if (error == -ENOMEM)
        job_fail(job, STATUS_FAILED, "the sandbox has no memory left to start a command; remove some files");
    else if (error == -EAGAIN)
        job_fail(job, STATUS_FAILED,
                 "the sandbox has as many processes as --pids allows; end some of its jobs");
    else
        job_fail(job, STATUS_FAILED, "cannot start the command: %s", strerrordesc_np(-error));
}

static int start(struct visit *visit)
{
    struct kernel *kernel = visit->kernel;
    struct visit_start request;
    if (!visit_body(visit, &request, sizeof request) || request.label[JOB_LABEL_BYTES - 1])
        return refuse_malformed(visit);
    struct job_name name = {0};
    memcpy(name.label, request.label, sizeof name.label);
    const struct job *namesake = find_named(kernel, &name);
    if (namesake && namesake->state <= JOB_RUNNING && !namesake->stopped)
        return refuse(visit, EEXIST, "a running job has that label") ?: VISIT_OVER;

    struct config config = config_from_body(&request.config);
    struct job *job = kernel->job_table.by_id.count < MAX_JOBS ? job_create(kernel, &config, 0) : NULL;
    if (!job)
        return refuse(visit, EAGAIN, "the sandbox has too many jobs; end some of them") ?: VISIT_OVER;
    memcpy(job->label, request.label, sizeof job->label);
    job->visit = visit;
    int error = job_launch(job);
    if (error)
        explain_failure(job, error);
    return attend(job);
}

/* The loop may not have seen it yet. */
static bool has_hung_up(const struct client *client)
{
    struct pollfd control = {.fd = client->control.fd, .events = POLLRDHUP};
    return client->hung_up || ppoll(&control, 1, &(struct timespec){0}, NULL) > 0;
}

static int attach(struct visit *visit)
{
    struct job_name name;
    bool take_over = visit->message.header.detail;
    if (!visit_body(visit, &name, sizeof name))
        return refuse_malformed(visit);
    for (;;) {
        struct job *job = find_named(visit->kernel, &name);
        if (!job || job->state == JOB_LINGERING)
            return refuse(visit, ESRCH, "the sandbox has no such job");
        if (!job->visit) {
            job->visit = visit;
            return attend(job);
        }
        if (job->streams)
            streams_catch_up(job->streams);
        streams_dismiss_resting(job->streams);
        const struct client *holder = client_of(job->visit);
        bool leaving = holder->parting || has_hung_up(holder);
        if (!leaving && (!take_over || job->state == JOB_STARTING))
            return refuse(visit, EBUSY, "another client is attached to that job");
        if (!leaving)
            client_part(client_of(job->visit), PARTED_REPLACED);
        TRY(wait_queue_block(&visit->kernel->job_table.released, &visit->caller, ALL_EVENTS, NEVER));
    }
}

static int list(struct visit *visit)
{
    const struct tree *jobs = &visit->kernel->job_table.by_id;
    const struct job *job;
    for (uint64_t id = 0; (job = TREE_ENTRY(tree_ceiling(jobs, id), struct job, node));) {
        id = job->id + 1;
        if (!holds_only_the_standby(job))
            TRY(send_info(visit, job));
    }
    return visit_reply(visit, (struct control_header){.kind = CONTROL_DONE}, NULL, 0);
}

static int send_signal(struct visit *visit)
{
    struct job_signal order;
    if (!take_signal(visit, &order))
        return refuse_malformed(visit);
    struct job *job = find_named(visit->kernel, &order.job);
    if (!job || list_empty(&job->processes))
        return refuse(visit, ESRCH, "the sandbox has no such job running");
    job_signal(job, order.scope, order.signal);
    return visit_reply(visit, (struct control_header){.kind = CONTROL_DONE}, NULL, 0);
}

static int serve_request(struct visit *visit)
{
    int error = visit_receive(visit);
    if (error)
        return error == -EPROTO ? refuse_malformed(visit) : error;
    switch (visit->message.header.kind) {
    case VISIT_START:
        return start(visit);
    case VISIT_ATTACH:
        return attach(visit);
    case VISIT_LIST:
        return list(visit);
    case VISIT_SIGNAL:
        return send_signal(visit);
    case VISIT_FILES:
        return files_serve(visit);
    default:
        return refuse_malformed(visit);
    }
}

void client_serve(struct client *client)
{
    int error = client_enter_home(client);
    if (error)
        refuse(&client->visit, -error, "cannot enter " GUEST_HOME);
    while (!error)
        error = serve_request(&client->visit);
}
