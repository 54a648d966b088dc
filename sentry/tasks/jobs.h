/* The processes' side of job control, which terminals call on. */
#pragma once

#include "sentry/task.h"

extern const struct job_control process_job_control;

/* The process has ended. If it led a session, that session loses its terminal. */
void process_leave_terminal(struct process *process);
