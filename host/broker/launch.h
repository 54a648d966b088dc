/* Starts a sentry, in new namespaces where the host allows them, and vouches for its guest processes. */
#pragma once

#include "base/channel.h"

#include <sys/types.h>

struct launched_sentry {
    pid_t pid;
    int pidfd;                   /* readable once it has ended */
    int tether[2];               /* a pipe: closing either end kills the sentry's process group */
    int channels[CHANNEL_COUNT]; /* the broker's ends, at CHANNEL_x - CHANNEL_FIRST */
};

/* Runs the glovebox-sentry that lies beside this program. It dies with the calling thread, and waits for
 * its configuration. On failure `*problem` names the cause. */
int sentry_launch(struct launched_sentry *sentry, const char **problem);

/* Call when CHANNEL_PROCESSES is readable. Never blocks. -EPIPE once the sentry has closed it. */
int sentry_serve_introduction(const struct launched_sentry *sentry);

/* Kills the sentry and every process that descends from it. */
void sentry_kill(struct launched_sentry *sentry);

/* The same, then reaps it and closes the channels. Returns its wait status. */
int sentry_finish(struct launched_sentry *sentry);
