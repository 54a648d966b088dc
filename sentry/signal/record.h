/* Signals in a snapshot: the parts of a process's record, and of a task's. */
#pragma once

#include "base/snapshot/restorer.h"
#include "base/snapshot/saver.h"
#include "sentry/task.h"

/* For a process that is not a zombie. Its timers come first, since their signals may be in its queues. */
void save_process_signals(struct saver *saver, struct process *process);
void restore_process_signals(struct restorer *restorer, struct process *process);

void save_task_signals(struct saver *saver, struct task *task);
void restore_task_signals(struct restorer *restorer, struct task *task);
