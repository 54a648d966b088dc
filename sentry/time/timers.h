/* A process's timers: the three interval timers, its POSIX timers and the watch on RLIMIT_CPU. They are
 * made on first use and charged to the ledger. A child inherits none. */
#pragma once

#include "sentry/task.h"

/* When the process ends. Accepts one that has no timers. */
void process_timers_release(struct process *process);

/* Deletes the POSIX timers. The interval timers survive exec. */
void process_timers_exec(struct process *process);

/* Call after fork and whenever the limits change. 0 or -ENOMEM. */
int process_timers_limits_changed(struct process *process);

/* For the signal code. A periodic timer rests from its expiry until its signal is taken, so that no
 * interval is short enough to keep the sentry busy. */
void process_timers_alarm_taken(struct process *process);
void process_timers_signal_heeded(struct process *process, int number); /* it is no longer ignored */
