/* What the broker tells the sentry to run. base/control.h has its form on the wire. */
#pragma once

#include "base/clock.h"
#include "base/streams.h"

enum platform_kind { PLATFORM_TRAP, PLATFORM_PTRACE };

enum layer { LAYER_SECCOMP = 1, LAYER_LANDLOCK = 2, LAYER_NAMESPACES = 4 };

#define GUEST_UID 1000U
#define GUEST_GID 1000U
#define GUEST_HOME "/home/user"
#define GUEST_HOSTNAME "glovebox"

struct limits {
    uint64_t memory, output, files; /* bytes */
    nanoseconds cpu_time, timeout;  /* or NEVER */
    uint32_t cpus, pids;
};

struct config {
    struct limits limits;
    enum platform_kind platform;
    struct console_setup console;
    bool trace, summary;
    bool collect; /* send the working folder's changes back at the end */

    /* These come later than the rest, with the input files. */
    char **arguments;   /* NULL-terminated; the first is looked up on the guest's PATH if it has no slash */
    char **environment; /* NULL-terminated */
    char **exposed;     /* NULL-terminated: host files inside the working folder, by their paths from it */
};
