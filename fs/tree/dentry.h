/* A dentry is one name of an inode. It holds a reference to its inode and to its parent, and its folder
 * holds one to it while the name exists. A rename moves the dentry itself, so open files follow. */
#pragma once

#include "fs/tree/inode.h"

/* A native name that a folder has lost, and must lose again after a restore. */
struct lost_name {
    struct list link;
    char text[];
};

struct dentry {
    struct refcount refs;
    struct fs *fs;
    struct dentry *parent; /* NULL for the root, and for one that stands in for an open file */
    struct inode *inode;   /* NULL for a name that the host is known not to have; walks never give those */
    char *name;
    size_t length;
    bool deleted;
    bool native;            /* the host has this name here, or every sandbox starts with it */
    struct lost_name *loss; /* set aside, so that taking a native name away cannot fail */
    struct tree_node by_name, by_position;
};

/* Makes a dentry that is in no folder's list, and takes references of its own. NULL when memory is short. */
struct dentry *dentry_create(struct fs *fs, struct dentry *parent, struct name name, struct inode *inode);

static inline struct dentry *dentry_get(struct dentry *dentry)
{
    refcount_get(&dentry->refs);
    return dentry;
}

/* Stores a reference that the caller owns, and drops the one that was there. */
static inline void dentry_replace(struct dentry **slot, struct dentry *dentry)
{
    struct dentry *old = *slot;
    *slot = dentry;
    dentry_put(old);
}

/* A terminated copy, from the ledger. NULL when memory is short. */
char *name_copy(struct fs *fs, struct name name);

bool name_is(struct name name, const char *text);
