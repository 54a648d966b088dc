/* What the broker tells the sentry to run. base/control.h has its form on the wire. */
#pragma once

#include "base/clock.h"
#include "base/streams.h"

enum platform_kind { PLATFORM_TRAP, PLATFORM_PTRACE };

enum layer { LAYER_SECCOMP = 1, LAYER_LANDLOCK = 2, LAYER_NAMESPACES = 4 };

enum sentry_mode {
    SENTRY_ONE_SHOT, /* runs one job, whose end is the sandbox's */
    SENTRY_LASTING,  /* see base/orders.h */
    /* Checks every byte of the snapshot, and reads nothing after CONFIG. It sends OUTCOME and DONE:
     * RUN_EXITED with 0, or RUN_ERROR with the damage in `message`. */
    SENTRY_VERIFY,
};

/* A job is one command with all its descendants. Only the first flag applies to a one-shot sandbox. */
enum job_flag {
    JOB_PYTHON = 1, /* the command is the sandbox's Python, so a standby may run it; see base/standby.h */
    JOB_KEPT = 2,   /* it lives on if the client hangs up, and its output and outcome wait for the next */
    /* Its three streams are the slave of a new pty of `console.size`, with Linux's usual modes, and the rest
     * of `console` is ignored. All output comes as STREAM_STDOUT. Input is typed, and an empty record is one
     * EOF. */
    JOB_PTY = 4,
    JOB_NO_INPUT = 8,     /* its standard input is at its end from the start */
    JOB_EAGER_INPUT = 16, /* input is requested whenever there is room, not only when the guest reads */
};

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
    bool collect;   /* send the working folder's changes back at the end */
    uint32_t flags; /* enum job_flag bits */
    enum sentry_mode mode;
    bool files_only;
};
