/* A source is the pages of one file, as one mmap call obtained them. All the mappings that come of that
 * call, by splitting, moving or forking, share it, and the last to go gives the pages back to the file. */
#pragma once

#include "fs/file.h"

struct source {
    struct refcount refs;
    struct ledger *ledger;
    struct file *file; /* one reference */
    bool shared;
    struct backing backing;
};

/* On success the caller owns one reference, or has NULL if the file maps as fresh memory (/dev/zero).
 * -ENODEV for a file that cannot be mapped. */
int source_open(struct ledger *ledger, struct file *file, bool shared, bool writable, struct source **source);

/* Both accept NULL. */
struct source *source_get(struct source *source);
void source_put(struct source *source);

static inline void source_put_scoped(struct source **source)
{
    source_put(*source);
}

#define AUTO_SOURCE CLEANUP(source_put_scoped) struct source *
