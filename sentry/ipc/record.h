/* System V objects in a snapshot. */
#pragma once

#include "base/snapshot/saver.h"
#include "sentry/kernel.h"

/* Every segment and semaphore set. */
void ipc_save(struct saver *saver, struct kernel *kernel);
