/* The machine that the sandbox appears to be. Syscalls, /proc and /sys all answer from here, so they agree.
 */
#pragma once

#include "sentry/task.h"

#define MACHINE_RELEASE "6.1.0-glovebox"
#define MACHINE_VERSION "#1 SMP Glovebox " GLOVEBOX_VERSION
#define MACHINE_DOMAIN "(none)"

/* The unit of times(2) and of /proc. */
#define CLOCK_TICK (10 * MILLISECOND)

enum { MAX_CORES = 64, LAST_CAPABILITY = 40 };

unsigned machine_cores(const struct kernel *kernel);
uint64_t machine_core_mask(const struct kernel *kernel);

/* The core that a task is said to run on: one of those that its affinity allows. */
unsigned machine_core_of(const struct task *task);

/* It boots when the sandbox starts. */
nanoseconds machine_uptime(const struct kernel *kernel);

/* CPU time of all guests, living and dead. */
nanoseconds machine_busy_time(struct kernel *kernel);

enum { LOAD_COUNT = 3, LOAD_SCALE = 1 << 16 };

/* The 1, 5 and 15 minute loads, times LOAD_SCALE. An idle sandbox runs no timer to sample them, so each is
 * the CPU time used, spread over the uptime plus that period. */
void machine_loads(struct kernel *kernel, uint64_t loads[LOAD_COUNT]);
