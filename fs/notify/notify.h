/* How the tree announces what happens in it. Each call comes after the change, never blocks and never fails.
 */
#pragma once

#include "fs/tree/dentry.h"

#include <sys/inotify.h>

/* Tells the inode's own watches. */
void notify_inode(struct inode *inode, uint32_t mask);

/* Tells the parent's watches, and then the inode's. */
void notify_dentry(struct dentry *dentry, uint32_t mask);

/* As notify_dentry, for the use of an open file. One outside the tree has no events. */
void notify_file(struct file *file, uint32_t mask);

/* A name of `inode` came to the folder, or left it. */
void notify_name(struct dentry *folder, struct name name, const struct inode *inode, uint32_t mask,
                 uint32_t cookie);
