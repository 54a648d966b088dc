/* --trace: one JSON object for each syscall, written when it returns. */
#pragma once

#include "sentry/syscalls/dispatch.h"

struct trace_line {
    char text[16 * KIB];
    size_t length;
    nanoseconds began;
};

/* Decodes the arguments before the call can change what they point to. */
void trace_begin(struct trace_line *line, struct task *task, long number, const struct syscall *call,
                 const uint64_t *arguments);
void trace_end(struct trace_line *line, struct task *task, long result);
