/* A job's wall and CPU limits, and what it has used. sentry/budget.h does the sampling.
 *
 * Each address space counts for one job, alive and dead. The sentry's own CPU time is shared out at each
 * sample, in proportion to the time for which it has served each job since the last. */
#pragma once

#include "base/loop.h"

struct job;
struct kernel;
struct memory;
struct process;
struct space_usage;

struct allowance {
    struct timer wall;
    nanoseconds cpu_limit; /* on `guest` and `sentry` together */
    nanoseconds guest, sentry;
    nanoseconds past;          /* what to add to the living spaces' time; below 0 after an adoption */
    nanoseconds living, doubt; /* summed during a sample */
    nanoseconds turns;         /* for which its tasks have had the sentry, since the last sample */
    uint64_t peak_memory;      /* the sandbox's, while the job ran */
    uint64_t refusals_before;
};

void allowance_init(struct job *job);
void allowance_clear(struct job *job);

/* Both count from now, and either may be NEVER. */
void allowance_arm(struct job *job, nanoseconds timeout, nanoseconds cpu_time);

/* Counts what the address space uses from now on for this job. */
void allowance_adopt_memory(struct job *job, struct memory *memory);

/* The command has ended. What it counted itself is finer than the last sample. */
void allowance_note_usage(struct job *job, struct process *command);

/* Stops the wall clock, and fills in the outcome's figures. */
void allowance_report(struct job *job);

/* Around each turn that a fiber or an order has. `job` is NULL for the work of no job. */
nanoseconds allowances_begin_turn(struct kernel *kernel, struct job *job);
void allowances_end_turn(struct kernel *kernel, nanoseconds began);

/* For platform_options.retired. */
void allowances_retire(void *kernel, uint64_t account, nanoseconds cpu);

/* A sample is a call for each address space, and then a check. That stops the jobs that have reached a limit,
 * and gives how long the others need to. `*refine` says that the host's coarse clocks may hide one. */
void allowances_count(const struct memory *memory, const struct space_usage *usage);
nanoseconds allowances_check(struct kernel *kernel, nanoseconds sentry_cpu, bool *refine);

/* The kernel's `peak_memory` is the highest since the newest running job began. Call it after each sample. */
void allowances_note_peak(struct kernel *kernel);
