#include "sentry/kernel.h"

#include "sentry/task.h"

#include <stdarg.h>
#include <stdio.h>

void kernel_stop(struct kernel *kernel, enum run_status status, int code)
{
    if (kernel->stopping)
        return;
    kernel->stopping = true;
    kernel->stopped_by = kernel->current ? kernel->current->tid : 0;
    kernel->outcome.status = status;
    kernel->outcome.code = code;
}

void kernel_fail(struct kernel *kernel, int code, const char *format, ...)
{
    if (kernel->stopping)
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(kernel->outcome.message, sizeof kernel->outcome.message, format, arguments);
    va_end(arguments);
    kernel_stop(kernel, RUN_ERROR, code);
}
