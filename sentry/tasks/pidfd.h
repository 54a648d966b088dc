/* Descriptors that name a process. One can outlive the process's zombie. */
#pragma once

#include "sentry/task.h"

/* On success the caller owns one reference. */
int pidfd_create(struct process *process, int flags, struct file **file);

/* -EBADF for another kind of file. `*process` is NULL once it has been reaped. */
int pidfd_process(struct file *file, struct process **process);

/* The process has ended. */
void pidfds_announce(struct process *process);

/* The process is about to be freed. */
void pidfds_detach(struct process *process);
