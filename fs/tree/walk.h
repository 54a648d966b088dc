/* The path walk. It never blocks, so the tree holds still from its start until its user blocks. */
#pragma once

#include "fs/tree/dentry.h"

struct walk {
    struct fs *fs;
    struct caller *caller;
    struct dentry *root; /* borrowed: where "/" leads and ".." stops */
    uint64_t resolve;    /* openat2's flags */
    unsigned links_left;
    bool will_read, will_create;
    bool left_memory; /* it has looked in a folder whose names come and go unannounced, as in /proc */
};

/* The last step of a path. It owns its references. */
struct place {
    struct dentry *folder;
    struct name name;     /* empty for the root */
    bool slash;           /* the name has to be a folder's */
    struct dentry *found; /* once looked up; NULL if there is no such name */
    struct dentry *link;  /* whose target the name points into, if any */
};

void place_release(struct place *place);

#define AUTO_PLACE CLEANUP(place_release) struct place

/* False for the root, "." and "..". */
bool place_is_name(const struct place *place);

struct walk walk_begin(const struct path_request *request, uint64_t resolve);

/* Walks all but the last step. `place` starts zeroed. */
int walk_to_parent(struct walk *walk, const struct path_request *request, struct place *place);

/* Looks up the last step, and follows no link. A missing name is no error. */
int walk_look(struct walk *walk, struct place *place);

/* As walk_look, but goes on through links if `follow` is set or a slash demands it. */
int walk_finish(struct walk *walk, struct place *place, bool follow);
