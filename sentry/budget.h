/* Enforces --timeout, --cpu-time, --cpus and --memory from what the host kernel reports. In a lasting
 * sandbox, sentry/jobs/allowance.h and pressure.h act on the samples.
 *
 * Use is sampled on a timer that runs whenever any guest thread may be running, and more often as a limit
 * comes near. It stops only when the host kernel confirms that every thread is asleep. */
#pragma once

#include "sentry/kernel.h"

/* Starts the wall clock. */
int budget_create(struct kernel *kernel);

/* Call before a guest thread is resumed. */
void budget_note_running(struct kernel *kernel);

/* Call when the loop has woken: timers and the network cost CPU time and memory while every guest sleeps. */
void budget_note_woken(struct kernel *kernel);

/* Does what the budget's timers would, for work that keeps the loop waiting. No task runs. */
void budget_keep_watch(struct kernel *kernel);

void budget_sample(struct kernel *kernel);

/* Of all guests, at the last sample. */
nanoseconds budget_guest_cpu(const struct kernel *kernel);

/* Fills in the outcome's figures, after platform_shutdown. */
void budget_report(struct kernel *kernel);
