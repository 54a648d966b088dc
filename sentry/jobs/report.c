#include "sentry/jobs/report.h"

#include "base/tally.h"
#include "platform/answers.h"
#include "sentry/jobs/job.h"
#include "sentry/jobs/originals.h"
#include "sentry/jobs/visit.h"
#include "sentry/stacks/unwind.h"
#include "sentry/tasks/scheduler.h"

#include <stdlib.h>

#define TRACE_DELAY (20 * MILLISECOND)
#define TRACE_PAUSE (5 * MILLISECOND)

/* Tasks wait once a message's worth has gathered. The rest is for the calls that had begun by then. */
#define TRACE_BYTES (512 * KIB)

static void hurry_trace(struct job *job)
{
    job->report.trace_due = true;
    if (job_is_main(job))
        report_send_trace(job);
    else if (job->visit)
        caller_wake(&job->visit->caller);
}

static void trace_delay_over(struct timer *timer)
{
    hurry_trace(CONTAINER_OF(timer, struct job, report.trace_timer));
}

int report_init(struct job *job)
{
    struct report *report = &job->report;
    report->trace_timer.expired = trace_delay_over;
    if (!job->config.trace && !job->config.summary)
        return 0;
    report->calls = calloc(CALL_ROWS, sizeof *report->calls);
    if (!report->calls)
        return -ENOMEM;
    platform_count_observers(job->kernel->platform, 1);
    report->trace = job->config.trace ? malloc(TRACE_BYTES) : NULL;
    if (report->trace || !job->config.trace)
        return 0;
    report_clear(job);
    return -ENOMEM;
}

void report_clear(struct job *job)
{
    struct report *report = &job->report;
    timer_stop(&job->kernel->loop, &report->trace_timer);
    free(TAKE(report->notes));
    if (report->calls)
        platform_count_observers(job->kernel->platform, -1);
    free(TAKE(report->calls));
    free(TAKE(report->trace));
    report->trace_size = 0;
    for (size_t i = 0; i < MAX_STACKS; i++)
        if (report->stacks[i])
            capture_free(TAKE(report->stacks[i]));
}

static void note(struct kernel *kernel, enum note_list list, const char *kind, const char *target)
{
    struct job *job = kernel->job_table.main ?: kernel->job_table.served;
    if (!job || job->state > JOB_RUNNING)
        return;
    if (!job->report.notes)
        job->report.notes = calloc(NOTE_LISTS, sizeof *job->report.notes);
    if (job->report.notes)
        tally_add(&job->report.notes[list], kind, target, 1);
}

void report_denied(struct kernel *kernel, const char *kind, const char *target)
{
    note(kernel, NOTE_DENIED, kind, target);
}

void report_unsupported(struct kernel *kernel, const char *syscall)
{
    note(kernel, NOTE_UNSUPPORTED, syscall, "");
}

struct call_totals *report_call_totals(struct job *job, long number)
{
    _Static_assert(CALL_ROWS == SYSCALL_LIMIT + 1, "a row for each number");
    return job->report.calls ? &job->report.calls[MIN((unsigned long)number, SYSCALL_LIMIT)] : NULL;
}

static bool traces(const struct job *job)
{
    return job->report.trace && job->visit && job->state <= JOB_RUNNING;
}

void report_trace(struct job *job, const char *line, size_t length)
{
    struct report *report = &job->report;
    if (!traces(job) || !length || length >= TRACE_BYTES - report->trace_size)
        return;
    memcpy(report->trace + report->trace_size, line, length);
    report->trace_size += length;
    if (line[length - 1] != '\n')
        report->trace[report->trace_size++] = '\n';
    if (report->trace_size >= CONTROL_BODY_MAX)
        hurry_trace(job);
    else if (timer_deadline(&report->trace_timer) == NEVER)
        timer_start(&job->kernel->loop, &report->trace_timer, deadline_after(TRACE_DELAY));
}

/* A call that has not begun cannot be saved as blocked, so this is no rest, and a freeze cuts it short. */
void report_pace_trace(struct task *task)
{
    while (traces(task->process->job) && task->process->job->report.trace_size >= CONTROL_BODY_MAX &&
           !task->dying && task->kernel->freezer.state == THAWED)
        scheduler_sleep(task, TASK_BLOCKED, deadline_after(TRACE_PAUSE));
}

int report_send_trace(struct job *job)
{
    struct report *report = &job->report;
    if (!report->trace_due)
        return 0;
    report->trace_due = false;
    timer_stop(&job->kernel->loop, &report->trace_timer);
    for (size_t left = report->trace_size, size; left; left -= size) {
        size = MIN(left, CONTROL_BODY_MAX);
        control_fill(&job->visit->message, (struct control_header){.kind = CONTROL_TRACE}, report->trace,
                     size);
        report->trace_size -= size;
        memmove(report->trace, report->trace + size, report->trace_size);
        TRY(visit_send(job->visit));
    }
    return 0;
}

static int send_notes(struct job *job)
{
    for (uint32_t list = 0; job->report.notes && list < NOTE_LISTS; list++) {
        const struct tally *tally = &job->report.notes[list];
        for (size_t i = 0; i < tally->size; i++)
            TRY(visit_reply(job->visit, (struct control_header){.kind = CONTROL_NOTE, .detail = list},
                            &tally->entries[i], sizeof tally->entries[i]));
    }
    return 0;
}

static int send_summary(struct job *job)
{
    const struct call_totals *calls = job->report.calls;
    for (size_t i = 0; calls && job->config.summary && i < CALL_ROWS; i++)
        if (calls[i].count)
            TRY(visit_reply(job->visit, (struct control_header){.kind = CONTROL_CALLS}, &calls[i],
                            sizeof *calls));
    return 0;
}

int report_send(struct job *job)
{
    job->report.trace_due = true;
    TRY(report_send_trace(job));
    TRY(send_notes(job));
    TRY(send_summary(job));
    job->outcome.platform = job->kernel->outcome.platform;
    job->outcome.layers = job->kernel->outcome.layers;
    TRY(visit_reply(job->visit, (struct control_header){.kind = CONTROL_OUTCOME}, &job->outcome,
                    sizeof job->outcome));
    int error = job->collects ? outputs_send(job) : 0;
    struct control_header done = {CONTROL_DONE, (uint32_t)-error, job->report.stacks[0] != NULL};
    return visit_reply(job->visit, done, NULL, 0);
}

static void send_frame(struct visit *visit, enum frame_language language, const struct stack_frame *frame)
{
    visit_reply(visit, (struct control_header){.kind = CONTROL_FRAME, .detail = language}, frame,
                sizeof *frame);
}

static void send_native_frame(void *visit, const struct stack_frame *frame)
{
    send_frame(visit, FRAME_NATIVE, frame);
}

/* Each frame goes as it is found, so a crash in the unwinder loses only the rest. A lasting sandbox cannot
 * take that risk. */
void report_send_stacks(struct job *job)
{
    for (size_t i = 0; i < MAX_STACKS && job->report.stacks[i]; i++) {
        struct capture *capture = TAKE(job->report.stacks[i]);
        visit_reply(job->visit, (struct control_header){.kind = CONTROL_STACK}, &capture->owner,
                    sizeof capture->owner);
        for (size_t frame = 0; frame < capture->python.count; frame++)
            send_frame(job->visit, FRAME_PYTHON, &capture->python.frames[frame]);
        if (job_is_main(job))
            unwind_capture(capture, send_native_frame, job->visit);
        capture_free(capture);
    }
}
