/* Resource limits: a process's `limits`, which its children inherit. */
#pragma once

#include "sentry/task.h"

/* Gives the first process a login's defaults. `process->kernel` is set. */
void limits_init(struct process *process);

/* As setrlimit by an unprivileged user. It keeps each task's caller.file_size_limit in step. */
int limits_set(struct process *process, unsigned resource, struct rlimit limit);
