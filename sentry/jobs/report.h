/* What a job tells its client besides its output: the trace, the notes, the summary, the outcome, the files
 * and the stacks. Its buffers have fixed sizes, and are not charged. */
#pragma once

#include "base/control.h"
#include "base/loop.h"
#include "base/stacks.h"

struct capture;
struct job;
struct kernel;
struct tally;
struct task;

struct report {
    struct tally *notes;       /* NOTE_LISTS of them, or NULL before the first */
    struct call_totals *calls; /* CALL_ROWS of them; NULL unless the job's calls are observed */
    char *trace;               /* lines not yet sent; NULL without --trace */
    size_t trace_size;
    bool trace_due;
    struct timer trace_timer;
    struct capture *stacks[MAX_STACKS]; /* see sentry/stacks/stop.h */
};

int report_init(struct job *job);
void report_clear(struct job *job);

/* Each goes to the current task's job. `target` is the guest's text. */
void report_denied(struct kernel *kernel, const char *kind, const char *target);
void report_unsupported(struct kernel *kernel, const char *syscall);

/* The row of --summary for a syscall, or NULL. */
struct call_totals *report_call_totals(struct job *job, long number);

/* One line for --trace, which is valid JSON. Without a client it is dropped. */
void report_trace(struct job *job, const char *line, size_t length);

/* Waits while the task's client is behind with the trace. Call it before a syscall begins. */
void report_pace_trace(struct task *task);

/* The rest go through the job's visit, on its fiber. */

/* Sends the trace, if that is due. */
int report_send_trace(struct job *job);

/* Everything from the last of the trace up to DONE. */
int report_send(struct job *job);

/* Then the stacks, which it frees. */
void report_send_stacks(struct job *job);
