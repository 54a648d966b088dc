#include "sentry/syscalls/observe.h"

#include "sentry/session/session.h"

static uint64_t lap(struct observed_call *observed)
{
    nanoseconds before = observed->counted_until;
    observed->counted_until = monotonic_now();
    return (uint64_t)(observed->counted_until - before);
}

void observe_begin(struct observed_call *observed, struct task *task, long number, const struct syscall *call,
                   const uint64_t *arguments)
{
    if (task->kernel->config.trace)
        trace_begin(&observed->line, task, number, call, arguments);
    observed->totals = session_call_totals(task->kernel, number);
    if (!observed->totals->count++) {
        char spare[32];
        const char *name = number >= 0 && number < SYSCALL_LIMIT ? syscall_name(number, spare) : "(others)";
        memcpy(observed->totals->name, name, strnlen(name, sizeof observed->totals->name - 1));
    }
    observed->counted_until = monotonic_now();
    task->observed = observed;
}

void observe_pause(struct task *task)
{
    task->observed->totals->serving += lap(task->observed);
}

void observe_resume(struct task *task)
{
    task->observed->totals->blocked += lap(task->observed);
}

void observe_end(struct task *task, long result)
{
    observe_pause(task);
    struct observed_call *observed = TAKE(task->observed);
    observed->totals->errors += result_is_error(result);
    if (task->kernel->config.trace)
        trace_end(&observed->line, task, &result);
}

void observe_unfinished(struct kernel *kernel)
{
    TREE_FOR_EACH(task, &kernel->tasks, struct task, node) {
        if (!task->observed)
            continue;
        observe_resume(task);
        struct observed_call *observed = TAKE(task->observed);
        if (kernel->config.trace)
            trace_end(&observed->line, task, NULL);
    }
}
