/* How a run ended: the sentry's last word to the broker. */
#pragma once

#include "base/config.h"

enum run_status {
    RUN_EXITED,
    RUN_SIGNALED,
    RUN_WALL_LIMIT,
    RUN_CPU_LIMIT,
    RUN_MEMORY_LIMIT,
    RUN_OUTPUT_LIMIT,
    RUN_ERROR,
};

enum exit_status {
    STATUS_LIMIT = 124,
    STATUS_FAILED = 125,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

struct outcome {
    uint32_t status;   /* enum run_status */
    int32_t code;      /* the exit code, the signal, or for RUN_ERROR an enum exit_status */
    uint32_t platform; /* enum platform_kind: the one that ran */
    uint32_t layers;   /* enum layer bits */
    nanoseconds cpu, guest_cpu;
    uint64_t peak_memory, refused_allocations, syscalls;
    uint64_t
        restore_failure; /* for RUN_ERROR: an enum restore_failure, or 0 if the snapshot was not the cause */
    char message[1024];  /* the cause, for RUN_ERROR */
};
