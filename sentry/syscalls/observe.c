#include "sentry/syscalls/observe.h"

#include "sentry/jobs/job.h"

static uint64_t lap(struct observed_call *observed)
{
    nanoseconds before = observed->counted_until;
    observed->counted_until = monotonic_now();
    return (uint64_t)(observed->counted_until - before);
}

/* Looked up each time, since a blocked call can outlast its job's report, or move with a standby. */
static struct call_totals *totals_of(const struct task *task)
{
    static struct call_totals unwanted;
    return report_call_totals(task->process->job, task->observed->number) ?: &unwanted;
}

void observe_begin(struct observed_call *observed, struct task *task, long number, const struct syscall *call,
                   const uint64_t *arguments)
{
    observed->number = number;
    observed->traced = task->process->job->config.trace;
    if (observed->traced)
        trace_begin(&observed->line, task, number, call, arguments);
    task->observed = observed;
    struct call_totals *totals = totals_of(task);
    if (!totals->count++) {
        char spare[32];
        const char *name = number >= 0 && number < SYSCALL_LIMIT ? syscall_name(number, spare) : "(others)";
        memcpy(totals->name, name, strnlen(name, sizeof totals->name - 1));
    }
    observed->counted_until = monotonic_now();
}

void observe_pause(struct task *task)
{
    totals_of(task)->serving += lap(task->observed);
}

void observe_resume(struct task *task)
{
    totals_of(task)->blocked += lap(task->observed);
}

void observe_end(struct task *task, long result)
{
    observe_pause(task);
    totals_of(task)->errors += result_is_error(result);
    struct observed_call *observed = TAKE(task->observed);
    if (observed->traced)
        trace_end(&observed->line, task, &result);
}

void observe_unfinished(struct kernel *kernel)
{
    TREE_FOR_EACH(task, &kernel->tasks, struct task, node) {
        if (!task->observed)
            continue;
        observe_resume(task);
        struct observed_call *observed = TAKE(task->observed);
        if (observed->traced)
            trace_end(&observed->line, task, NULL);
    }
}
