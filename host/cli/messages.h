/* The command's own lines on standard error. */
#pragma once

#include "host/library/glovebox.h"
#include "host/text/problem.h"

/* One line, escaped, after the program's name. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For glovebox_options_on_progress. */
void say_progress(void *context, const char *line);

/* The exit status for a result of the library's. It shows the error if there is one. */
int status_for(int result, const glovebox_error *error);

/* Gives `status`, unless standard output was lost. */
int finish_output(int status);
