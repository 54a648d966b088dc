#include "host/cli/messages.h"

#include "base/scope.h"
#include "host/text/escape.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void say(const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    AUTO_FREE char *escaped = escape_text(text, ESCAPE_FOR_TERMINAL);
    fprintf(stderr, "glovebox: %s\n", escaped ? escaped : "out of memory");
}

void say_progress(void *context, const char *line)
{
    say("%s", line);
}

int status_for(int result, const glovebox_error *error)
{
    if (result >= 0)
        return EXIT_SUCCESS;
    say("%s", error->message);
    return STATUS_FAILED;
}

int finish_output(int status)
{
    if (!fflush(stdout) && !ferror(stdout))
        return status;
    say("cannot write standard output: %s", strerror(errno));
    return STATUS_FAILED;
}
