/* Busy guests that far outnumber the cores, and so delay the sentry's measurements. */
#pragma once

#include "sentry/kernel.h"

/* The host may give each busy thread on the sentry's core this long before the sentry's next turn. */
#define HOST_TURN (6 * MILLISECOND)

static inline bool is_crowd(const struct kernel *kernel, unsigned threads)
{
    return threads / platform_host_cpus(kernel->platform) > 4;
}

/* How long a crowd of busy guests can keep the sentry from a core, or 0 if there is none. */
static inline nanoseconds crowd_delay(const struct kernel *kernel)
{
    unsigned threads = platform_awake_count(kernel->platform);
    return is_crowd(kernel, threads) ? threads / platform_host_cpus(kernel->platform) * HOST_TURN : 0;
}
