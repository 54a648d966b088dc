/* The broker's loop: it serves one sentry through one job, and keeps its own clock in case the sentry does
 * not. */
#pragma once

#include "host/broker/launch.h"
#include "host/broker/result.h"
#include "host/broker/terminal.h"
#include "host/job/job.h"

/* The broker borrows these. */
struct caller_fds {
    int streams[3];
    int signals; /* a signalfd, or -1: the first signal stops the run in good order, and a second at once */
    struct caller_terminal *terminal;
    uint32_t terminal_streams;      /* if not 0, `signals` also carries those of the terminal */
    void (*warn)(const char *text); /* shows raw text while the guests run, without waiting */
};

/* Call right after the launch, so that the sentry builds its jail while the job is prepared. If the sentry
 * has died, broker_run says so. */
void broker_configure(const struct launched_sentry *sentry, const struct request *request,
                      const struct console_setup *console);

/* Returns when the sentry has been reaped and the output delivered. `result` is zeroed but for its
 * outcome's platform. */
void broker_run(struct launched_sentry *sentry, const struct job *job, const struct caller_fds *caller,
                struct run_result *result);
