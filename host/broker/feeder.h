/* Sends a job's command and input files to the sentry, as fast as it takes them. It never waits,
 * because the sentry asks for host files in the meantime, and an input may be a pipe. */
#pragma once

#include "base/loop.h"
#include "host/job/job.h"

struct feeder {
    bool finished; /* everything is sent, or the sentry has gone, or `problem` is set */

    const struct job *job;
    struct problem *problem;
    struct loop *loop;
    struct watch channel, source;
    int caller_stdin;

    char *strings;
    size_t strings_size, strings_sent;
    size_t next_input;
    bool message_due;
    struct control_message message;
};

/* `feeder` is zeroed. */
void feeder_start(struct feeder *feeder, struct loop *loop, int channel, const struct job *job,
                  int caller_stdin, struct problem *problem);

/* Stops early if need be. May be called again. */
void feeder_finish(struct feeder *feeder);
