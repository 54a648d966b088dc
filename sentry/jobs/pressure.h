/* What a lasting sandbox does when memory runs short: it kills a process, and keeps the files.
 *
 * Files may not take the last part of the memory, so that a command can always start and remove them. */
#pragma once

#include "sentry/kernel.h"

/* Lets a restore bring back as much as a sandbox can come to hold. */
void pressure_suspend(struct kernel *kernel);

/* Sets the ledger's limits. */
void pressure_start(struct kernel *kernel);

/* Call after each sample. Over the limit it kills the standby, or else the largest process. */
void pressure_check(struct kernel *kernel, bool within_limit);

/* Call before a command starts. */
void pressure_make_room(struct kernel *kernel);
