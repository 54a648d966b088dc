/* System V shared memory. A segment is a nameless file, which each attachment maps. IPC_RMID drops the
 * segment's own reference to the file, and the segment goes when the file does. */
#pragma once

#include "fs/file.h"
#include "sentry/kernel.h"

struct segment {
    struct ipc_object object;
    struct kernel *kernel;
    struct file *file;
    struct file_watcher watcher;
    size_t size;
    int creator, last_user;
    time_t attached, detached;
};

/* Takes a reference to the file. The caller enters it in the registry. NULL when memory is short. */
struct segment *segment_allocate(struct kernel *kernel, struct file *file, size_t size);

/* Each gives NULL if there is none. */
struct segment *segment_find(struct kernel *kernel, int id);
struct segment *segment_of_file(const struct file *file);

/* IPC_RMID. */
void segment_remove(struct segment *segment);
void segments_remove_all(struct kernel *kernel);
