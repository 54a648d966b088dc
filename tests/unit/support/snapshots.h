/* Round trips through a snapshot in memory. */
#pragma once

#include "base/snapshot/restorer.h"
#include "base/snapshot/saver.h"

/* Begins the files' part. */
struct saver *snapshot_begin(int *fd);

/* Ends as many parts as are still open, and requires success. */
void snapshot_end(struct saver *saver, unsigned open_parts);

/* Reads it all, with these kinds, and gives what restorer_run does. */
#define snapshot_read(restorer, file, ...)                                          \
    snapshot_read_with(restorer, file, (const struct object_kind *[]){__VA_ARGS__}, \
                       COUNT_OF(((const struct object_kind *[]){__VA_ARGS__})))
int snapshot_read_with(struct restorer *restorer, int fd, const struct object_kind *const *kinds,
                       size_t count);
