/* Starts a sentry, in new namespaces where the host allows them, and vouches for its guest processes. */
#pragma once

#include "base/channel.h"
#include "host/text/problem.h"

#include <sys/types.h>

struct launched_sentry {
    pid_t pid;
    int pidfd;                   /* readable once it has ended */
    int tether[2];               /* a pipe: closing either end kills the sentry's process group */
    int channels[CHANNEL_COUNT]; /* the broker's ends, at CHANNEL_x - CHANNEL_FIRST */
};

static inline int sentry_channel(const struct launched_sentry *sentry, int channel)
{
    return sentry->channels[channel - CHANNEL_FIRST];
}

/* Runs glovebox-sentry. It dies with the calling thread, and waits for
 * its configuration. On failure `*problem` names the cause. */
int sentry_launch(struct launched_sentry *sentry, const char **problem);

/* Call when CHANNEL_PROCESSES is readable. Never blocks. -EPIPE once the sentry has closed it. */
int sentry_serve_introduction(const struct launched_sentry *sentry);

/* Kills the sentry and every process that descends from it. */
void sentry_kill(struct launched_sentry *sentry);

/* The same, then reaps it and closes the channels. Returns its wait status. */
int sentry_finish(struct launched_sentry *sentry);

/* For a sentry that ended without a word. */
void sentry_explain_end(int wait_status, struct problem *problem);
