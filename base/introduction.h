/* How the sentry gets descriptors for a new guest process without ever naming a pid.
 *
 * The process's mapper writes an introduction to CHANNEL_PROCESSES, and the host kernel attaches its pid.
 * The broker checks that the process is the sentry's child, and answers with the same cookie and the
 * descriptors below. */
#pragma once

#include <stdint.h>

struct introduction {
    uint64_t cookie;
    int64_t error; /* in the answer: 0 or a negative errno */
};

enum process_handle {
    HANDLE_PIDFD,
    HANDLE_MEM,
    HANDLE_STAT,
    HANDLE_STATUS,
    HANDLE_SMAPS_ROLLUP,
    HANDLE_MAPS,
    HANDLE_PAGEMAP,
    HANDLE_COUNT,
};
