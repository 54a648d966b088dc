/* How locks are kept. Only this folder sees it. */
#pragma once

#include "fs/locks/ranges.h"
#include "fs/tree/state.h"

/* The locks on one file. Each holding and each call under way has a reference. */
struct locked_file {
    struct refcount refs;
    struct fs *fs;
    struct tree_node node;
    struct tree shared, exclusive;
    struct wait_queue queue;
};

/* One owner's locks on one file. They never overlap, and neighbours of one type are merged. */
struct holding {
    struct tree_node node;
    struct lock_owner *owner;
    struct locked_file *file;
    struct tree records;
};

struct record {
    struct range range;
    struct tree_node in_holding;
    struct lock lock;
};

/* As lock_set, for the file that has this key. */
int lock_set_by_key(struct fs *fs, uint64_t key, struct lock_owner *owner, struct lock lock,
                    struct caller *waiter);
