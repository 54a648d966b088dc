/* The ways of sending a signal that only the signal code and the timers use. */
#pragma once

#include "sentry/signal/queue.h"

/* Queues a timer's own entry for `task`, or with NULL for the process. If the signal is ignored, the entry
 * stays out of the queue. */
void signal_send_entry(struct process *process, struct task *task, struct queued_signal *entry);

/* Sends the running task a signal that it can neither block nor ignore. */
void signal_force(struct task *task, const siginfo_t *info);

/* The answer to a signal frame that cannot be written or read back. */
void signal_force_bad_frame(struct task *task);
