#pragma once

#include "platform/host/state.h"

/* CPU time of the context's host thread, under all its owners. */
nanoseconds thread_cpu_clock(const struct context *context);
