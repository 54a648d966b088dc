/* Timers in a snapshot. Every clock goes on from where it was, so expiries are saved as they are. */
#pragma once

#include "base/snapshot/restorer.h"
#include "base/snapshot/saver.h"
#include "sentry/time/countdown.h"

void save_clock(struct saver *saver, const struct guest_clock *clock);
struct guest_clock restore_clock(struct restorer *restorer);

/* All but its clock, with which it has been initialised. */
void save_countdown(struct saver *saver, const struct countdown *countdown);
void restore_countdown(struct restorer *restorer, struct countdown *countdown);

/* Part of the record of a process. */
void save_process_timers(struct saver *saver, const struct process *process);
void restore_process_timers(struct restorer *restorer, struct process *process);
