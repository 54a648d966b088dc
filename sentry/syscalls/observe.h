/* Follows each call from its start to its end, for --trace and --summary. */
#pragma once

#include "base/control.h"
#include "sentry/syscalls/trace.h"

/* Lives on the task's fiber while the call lasts. */
struct observed_call {
    long number;
    bool traced;
    nanoseconds counted_until;
    struct trace_line line;
};

void observe_begin(struct observed_call *observed, struct task *task, long number, const struct syscall *call,
                   const uint64_t *arguments);
void observe_end(struct task *task, long result);

/* The task leaves its fiber in the middle of an observed call, and comes back. */
void observe_pause(struct task *task);
void observe_resume(struct task *task);

/* At the end of the run: accounts for the calls that never returned. */
void observe_unfinished(struct kernel *kernel);
