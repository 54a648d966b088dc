/* Chooses the threads that explain why a run stopped, and leaves their captures in kernel->stacks. */
#pragma once

#include "sentry/task.h"

/* `signal` is about to end the task's process. */
void stacks_note_fatal_signal(struct task *task, int signal);

/* Call when kernel_run has returned. After a limit it kills or holds every guest, and then looks. */
void stacks_note_limit(struct kernel *kernel);
