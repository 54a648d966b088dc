#pragma once

#include "platform/host/state.h"

/* Whether the host kernel confirms that none of its guest threads can run. */
bool space_asleep(struct space *space);

/* CPU time of the context's host thread, under all its owners. */
nanoseconds thread_cpu_clock(const struct context *context);
