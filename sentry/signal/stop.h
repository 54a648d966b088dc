/* Job control. A stop starts when one task takes a stop signal, and the parent hears of it once every task
 * of the process is parked. */
#pragma once

#include "sentry/signal/signal.h"

void signal_begin_stop(struct process *process, int number);

/* Sleeps until the process continues or the task must die. */
void signal_park(struct task *task);

/* Call when a task has parked or has left the process. */
void signal_report_if_stopped(struct process *process);

void signal_continue(struct process *process);
