/* One command of a build, in a sandbox. */
#pragma once

#include "host/template/template.h"

struct step {
    const char *purpose;           /* as in "cannot install the requirements of the template ml" */
    const struct strings *options; /* each as --NAME=VALUE */
    const char *const *arguments;  /* a program's, ending with NULL */
    const struct template_progress *progress;
};

/* If the command fails, the end of its output goes to the progress, and the last line into the problem. */
int step_run(const struct step *step, struct problem *problem);

/* `progress` may be NULL. */
void progress_say(const struct template_progress *progress, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
