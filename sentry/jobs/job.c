#include "sentry/jobs/job.h"

#include "sentry/jobs/originals.h"
#include "sentry/jobs/streams.h"
#include "sentry/jobs/visit.h"
#include "sentry/memory/memory.h"
#include "sentry/signal/signal.h"
#include "sentry/stacks/stop.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

struct job *job_create(struct kernel *kernel, const struct config *config, uint64_t id)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return NULL;
    job->kernel = kernel;
    job->config = *config;
    job->id = id ? id : ++kernel->job_table.last_id;
    job->started = monotonic_now();
    allowance_init(job);
    if (report_init(job)) {
        free(job);
        return NULL;
    }
    tree_insert(&kernel->job_table.by_id, &job->node, job->id);
    return job;
}

struct job *job_find(struct kernel *kernel, uint64_t id)
{
    return TREE_ENTRY(tree_find(&kernel->job_table.by_id, id), struct job, node);
}

static void destroy(struct job *job)
{
    tree_remove(&job->kernel->job_table.by_id, &job->node);
    allowance_clear(job);
    report_clear(job);
    originals_clear(job);
    invocation_clear(&job->invocation);
    if (job->streams)
        streams_close(job->streams);
    free(job);
}

void jobs_destroy(struct kernel *kernel)
{
    TREE_FOR_EACH(job, &kernel->job_table.by_id, struct job, node)
        destroy(job);
    kernel->job_table.main = NULL;
    invocation_clear(&kernel->job_table.inherited);
}

static void destroy_if_unused(struct job *job)
{
    if (job->state == JOB_LINGERING && list_empty(&job->processes) && !job->visit)
        destroy(job);
}

static void forget_outcome(struct job *job)
{
    job->state = JOB_LINGERING;
    report_clear(job);
    originals_clear(job);
    if (job->streams)
        streams_drop_backlog(job->streams);
    destroy_if_unused(job);
}

/* Makes room for one more outcome. */
static void forget_oldest(struct kernel *kernel)
{
    struct job *oldest = NULL;
    size_t count = 0;
    TREE_FOR_EACH(job, &kernel->job_table.by_id, struct job, node)
        if (job->state == JOB_ENDED && !job->visit && !count++)
            oldest = job;
    if (count >= MAX_ENDED_JOBS)
        forget_outcome(oldest);
}

void job_end(struct job *job, enum run_status status, int code)
{
    if (job->streams)
        streams_end(job->streams);
    if (!job->stopped) {
        job->outcome.status = job->out_of_memory ? RUN_MEMORY_LIMIT : status;
        job->outcome.code = job->out_of_memory ? 0 : code;
    }
    allowance_report(job);
    if (job->visit)
        caller_wake(&job->visit->caller);
    else
        forget_oldest(job->kernel);
    job->command = NULL;
    job->state = JOB_ENDED;
}

/* The host's signal also stops a thread that ignores interrupts. */
static void kill_processes(struct job *job)
{
    LIST_FOR_EACH(process, &job->processes, struct process, job_link)
        process_exit(process, SIGKILL);
    LIST_FOR_EACH(memory, &job->kernel->memories, struct memory, link)
        if (memory->account == job->id)
            memory_doom(memory);
}

void job_stop(struct job *job, enum run_status status, int code)
{
    if (job_is_main(job)) {
        kernel_stop(job->kernel, status, code);
        return;
    }
    if (job->stopped)
        return;
    job->stopped = true;
    if (job->state <= JOB_RUNNING) {
        job->outcome.status = status;
        job->outcome.code = code;
        stacks_note_job_limit(job, status, NULL);
    }
    kill_processes(job);
    if (job->state == JOB_STARTING && list_empty(&job->processes))
        job_end(job, status, code);
}

void job_fail(struct job *job, int code, const char *format, ...)
{
    char message[sizeof job->outcome.message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (job_is_main(job)) {
        kernel_fail(job->kernel, code, "%s", message);
    } else if (!job->stopped) {
        memcpy(job->outcome.message, message, strlen(message) + 1);
        job_stop(job, RUN_ERROR, code);
    }
}

void job_release(struct job *job, bool outcome_delivered)
{
    job->visit = NULL;
    wait_queue_wake(&job->kernel->job_table.released, ALL_EVENTS);
    if (job->streams)
        streams_detach(job->streams);
    bool kept = job->config.flags & JOB_KEPT && job->pid;
    if (!kept && job->state <= JOB_RUNNING)
        job_stop(job, RUN_SIGNALED, SIGKILL);
    if (outcome_delivered || !kept)
        forget_outcome(job);
}

void job_signal(struct job *job, enum signal_scope scope, int signal)
{
    if (!signal_valid(signal))
        return;
    struct terminal *terminal = job->streams ? streams_terminal(job->streams) : NULL;
    if (scope == SIGNAL_JOB) {
        LIST_FOR_EACH(process, &job->processes, struct process, job_link)
            signal_send_kernel(process, signal);
    } else if (scope == SIGNAL_GROUP && terminal) {
        terminal_signal_foreground(terminal, signal);
    } else if (job->command && scope == SIGNAL_GROUP) {
        signal_send_group(job->kernel, job->command->group, signal);
    } else if (job->command) {
        signal_send_kernel(job->command, signal);
    }
}

void job_add_process(struct job *job, struct process *process)
{
    struct job *former = process->job;
    list_remove(&process->job_link);
    list_append(&job->processes, &process->job_link);
    process->job = job;
    if (former && former != job)
        destroy_if_unused(former);
}

void job_process_ended(struct process *process)
{
    struct job *job = TAKE(process->job);
    struct kernel *kernel = process->kernel;
    list_remove(&process->job_link);
    if (process == kernel->job_table.standby)
        kernel->job_table.standby = NULL;

    bool commanded = process == job->command;
    if (commanded) {
        job->command = NULL;
        allowance_note_usage(job, process);
    }
    int wait_status = process->wait_status;
    enum run_status status = WIFEXITED(wait_status) ? RUN_EXITED : RUN_SIGNALED;
    int code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : WTERMSIG(wait_status);
    if (job_is_main(job)) {
        if (commanded)
            kernel_stop(kernel, status, code);
    } else if (job->state <= JOB_RUNNING && (job->stopped ? list_empty(&job->processes) : commanded)) {
        job_end(job, status, code);
    } else {
        destroy_if_unused(job);
    }
}
