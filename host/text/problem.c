#include "host/text/problem.h"

#include <stdarg.h>
#include <stdio.h>

int problem_with_status(struct problem *problem, int status, const char *format, ...)
{
    if (problem->status)
        return -1;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->message, sizeof problem->message, format, arguments);
    va_end(arguments);
    problem->status = status;
    return -1;
}
