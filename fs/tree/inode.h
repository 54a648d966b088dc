/* An inode is a file of any kind; each kind embeds one. Dentries hold the references to it, and an open
 * file holds its dentry. Nothing is evicted: the tree is the only copy of what the guest has written. */
#pragma once

#include "fs/tree/state.h"

#include <unistd.h>

struct inode;

/* One step of a walk. */
struct name {
    const char *text; /* not terminated */
    size_t length;
};

struct lookup {
    struct caller *caller;
    struct name name;
    bool will_read; /* a hint: the caller is about to open it */
    bool last;      /* another: it need not be a folder */
};

/* Each is optional. */
struct inode_ops {
    /* How a snapshot holds it: in a record of its own, or else in that of its only dentry. With neither, it
     * is one that every sandbox has, and is found again by its name. See fs/tree/record.h. */
    const struct object_kind *kind, *dentry_kind;

    /* Permissions have been checked. Unless the file already has a dentry or the inode `stands_in`, the
     * caller gives it this one. */
    int (*open)(struct dentry *dentry, struct caller *caller, int flags, struct file **file);

    /* Adds what depends on the kind, such as the size. */
    int (*stat)(struct inode *inode, struct stat *stat);

    /* Folders. The name is neither "." nor "..". The caller owns one reference. */
    int (*lookup)(struct dentry *folder, const struct lookup *lookup, struct dentry **found);

    /* Magic links. The caller owns one reference. */
    int (*jump)(struct inode *link, struct caller *caller, struct file **file);

    /* Frees what the inode holds, but not the inode. */
    void (*release)(struct inode *inode);
};

struct inode {
    struct refcount refs;
    struct fs *fs;
    const struct inode_ops *ops;
    uint64_t number;
    mode_t mode;
    uint32_t uid, gid, links;
    uint32_t dentries; /* removed ones included */
    uint32_t magic;    /* the type that statfs gives; names change only under TMPFS_MAGIC */
    bool linkable;     /* made by O_TMPFILE, and may still be given a name */
    bool fixed;        /* an exposed host file or a generated one: its name and attributes stay as they are */
    bool installed;    /* see VIEW_ENTRY_INSTALLED; only a hint, which a snapshot drops */
    bool stands_in;    /* for an open file outside the tree */
    bool altered;      /* by the guest, if it came from the host or was there from the start */
    bool over_host;    /* the host's though the guest may change it, or made beneath such a folder */
    bool quoted;       /* by fs_stat, so its time of access is part of the tree's version */
    struct dentry *home; /* borrowed: its first dentry, while that lasts */
    struct timespec accessed, modified, changed, born;
    struct tree xattrs;
    struct list watches; /* inotify's */
};

/* Allocates `size` bytes that start with an inode, which has one reference and no links. NULL when memory
 * is short. */
void *inode_create(struct fs *fs, size_t size, const struct inode_ops *ops, mode_t mode);
void inode_put(struct inode *inode); /* accepts NULL */

static inline struct inode *inode_get(struct inode *inode)
{
    refcount_get(&inode->refs);
    return inode;
}

static inline void inode_put_scoped(struct inode **inode)
{
    inode_put(*inode);
}

#define AUTO_INODE CLEANUP(inode_put_scoped) struct inode *

/* Sets the owner of a new inode, which `folder` may decide. `folder` may be NULL. */
void inode_set_owner(struct inode *inode, const struct inode *folder, const struct caller *caller);

bool inode_owned_by(const struct inode *inode, const struct caller *caller);

/* `mode` is a mask of R_OK, W_OK and X_OK. 0 or -EACCES. */
int inode_permit(const struct inode *inode, const struct caller *caller, int mode);

bool time_later(struct timespec a, struct timespec b);

void inode_mark_accessed(struct inode *inode);
void inode_mark_modified(struct inode *inode);
void inode_mark_changed(struct inode *inode);

/* Clears the set-id bits, as a write or a change of owner does. */
void inode_drop_privileges(struct inode *inode);

int inode_stat(struct inode *inode, struct stat *stat);

/* The `stat` and `release` operations of a file that is in the tree; `release` suits one with no state. */
int tree_file_stat(struct file *file, struct stat *stat);
void tree_file_release(struct file *file);

/* Allocates `size` bytes that start with a file. NULL when memory is short. */
void *tree_file_create(struct dentry *dentry, size_t size, const struct file_ops *ops, int flags);
