/* Fetching, while the sentry has nothing else to do, what Python is about to ask for: the folders that it
 * lists as it starts, and the packages just beneath one that it has begun to import. Nothing in a mount
 * is fetched so. */
#pragma once

#include "base/macros.h"

struct dentry;

struct foresight {
    size_t starts_done; /* of the broker's list of folders; SIZE_MAX after the last */
    bool refused;

    struct entered_package {
        struct dentry *folder; /* a reference */
        uint64_t position;     /* of the name to look at next */
        unsigned batches;      /* of bytecode, opened for that name */
    } packages[32];            /* the latest last */
    size_t package_count;
};

/* The guest has found this name. */
void foresight_note_found(struct dentry *dentry);

void foresight_clear(struct foresight *foresight);
