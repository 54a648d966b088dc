/* An observer hears of changes in a folder, or anywhere beneath it. Unlike inotify it needs no watch on each
 * folder, so it misses nothing in a new one. Observers are not saved in snapshots. */
#pragma once

#include "base/list.h"
#include "fs/fs.h"

struct observer {
    struct list link;
    struct dentry *folder; /* borrowed */
    bool recursive;
    /* `path` starts at the folder, and is NULL if it would not fit in PATH_MAX. `mask` is inotify's. It never
     * blocks, and leaves the tree alone. */
    void (*changed)(struct observer *observer, const char *path, uint32_t mask);
    void (*folder_removed)(struct observer *observer);
};

void observer_start(struct observer *observer);
void observer_stop(struct observer *observer);

/* For the tree: something happened to a name in `folder`. */
void observers_tell(struct dentry *folder, const char *name, size_t length, uint32_t mask);
