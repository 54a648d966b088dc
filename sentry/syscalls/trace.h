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

/* `result` is NULL for a call that was still under way when the run ended. */
void trace_end(struct trace_line *line, struct task *task, const long *result);

static inline bool result_is_error(long result)
{
    enum { MAX_ERRNO = 4095 };
    return result < 0 && result >= -MAX_ERRNO;
}
