/* The broker's loop: one sentry, its services, and the one command that it runs. */
#pragma once

#include "host/broker/command.h"
#include "host/broker/launch.h"

/* Call right after the launch, so that the sentry builds its jail while the job is prepared. If the sentry
 * has died, broker_run says so. It borrows `snapshot`, which is read-only, or negative for none. */
void sentry_configure(const struct launched_sentry *sentry, const struct config_body *config, int snapshot);

/* Returns when the sentry has been reaped and the output delivered. `result` is zeroed but for its
 * outcome's platform. */
void broker_run(struct launched_sentry *sentry, const struct job *job, const struct caller_fds *caller,
                struct run_result *result);
