/* Chooses the threads that explain why a run stopped, and leaves their captures in its job's report. */
#pragma once

#include "sentry/task.h"

/* `signal` is about to end the task's process. */
void stacks_note_fatal_signal(struct task *task, int signal);

/* Call when kernel_run has returned. After a limit it kills or holds every guest, and then looks. */
void stacks_note_limit(struct kernel *kernel);

/* A job of a lasting sandbox is about to be killed at a limit, or just `culprit` unless that is NULL. It
 * reads only Python's frames, and stops no guest to do so. */
void stacks_note_job_limit(struct job *job, enum run_status status, struct process *culprit);
