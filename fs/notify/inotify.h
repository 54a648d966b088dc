/* An inotify file: a set of watches and a queue of events, all charged. A watch holds a reference to its
 * inode. An event that finds the queue or the ledger full is reported as an overflow. */
#pragma once

#include "fs/tree/inode.h"

/* Linux's defaults. The first also bounds the watches on one inode, and so the cost of an event. */
enum { INOTIFY_MAX_INSTANCES = 128, INOTIFY_MAX_EVENTS = 16384 };

/* `flags`: IN_NONBLOCK. On success the caller owns one reference. */
int inotify_create(struct fs *fs, int flags, struct file **file);

bool file_is_inotify(const struct file *file);

/* Returns the watch's number. */
int inotify_watch(struct file *file, struct caller *caller, struct dentry *dentry, uint32_t mask);
int inotify_unwatch(struct file *file, int number);

struct notice {
    uint32_t mask, cookie;
    struct name name; /* empty for an event on the watched inode itself */
    bool unlinked;    /* it came through an open file whose name has gone */
};

/* Tells the inode's watches, and ends them after IN_DELETE_SELF. The caller holds a reference. */
void inotify_deliver(struct inode *inode, const struct notice *notice);
