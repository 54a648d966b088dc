/* Saves and restores a whole sandbox. base/snapshot/ has the file's layout and the way to write a record. */
#pragma once

#include "base/snapshot/restorer.h"
#include "sentry/kernel.h"

enum { SNAPSHOT_PROBLEM_BYTES = 512 };

/* `last` is PART_FILES, or PART_PROCESSES, for which every task is frozen. It blocks until `fd` has taken it
 * all. Either way the sandbox can go on afterwards. */
int snapshot_save(struct kernel *kernel, int fd, enum snapshot_part last,
                  char problem[SNAPSHOT_PROBLEM_BYTES]);

/* Sets the clocks, and gives the platform's `address_limit`. Call it before any clock is read. These few
 * numbers are all that is read outside the jail, and any values are safe. */
guest_addr snapshot_prepare(int fd);

/* Into a kernel that has its tree and its network, but no task. It keeps `fd`. The tasks come back frozen, if
 * the snapshot has any. Gives 0 or an enum restore_failure, after which the sentry must end. */
int snapshot_restore(struct kernel *kernel, int fd, enum snapshot_part last,
                     char problem[SNAPSHOT_PROBLEM_BYTES]);
