/* Takes a test's tree through a snapshot, with the files and working folder that it holds. */
#pragma once

#include "tests/unit/support/files.h"
#include "tests/unit/support/snapshots.h"

enum { MAX_HELD = 200 };

struct saved_tree {
    struct test_tree tree;
    struct file *held[MAX_HELD]; /* owned */
    struct restorer restorer;
    void (*while_restoring)(struct saved_tree *saved); /* optional: runs where mappings would come back */
};

/* Writes a snapshot, and finishes the tree. Gives the descriptor. */
int saved_tree_sleep(struct saved_tree *saved);

/* Starts a new tree on `view`, and gives what restorer_run does. */
int saved_tree_wake(struct saved_tree *saved, int fd, struct view *view, enum snapshot_part last);

/* Both of those, which must succeed. */
void saved_tree_cycle(struct saved_tree *saved, struct view *view);

void saved_tree_finish(struct saved_tree *saved);
