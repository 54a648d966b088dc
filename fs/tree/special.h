/* The small kinds of inode. Each maker gives NULL when memory is short. */
#pragma once

#include "fs/tree/dentry.h"

struct inode *symlink_create(struct fs *fs, struct name target);

/* NULL unless it is an ordinary symbolic link. */
const char *symlink_target(const struct inode *inode);

struct inode *fifo_create(struct fs *fs, mode_t permissions);
struct fifo *fifo_of(struct inode *inode); /* NULL for any other kind */
struct inode *socket_node_create(struct fs *fs, mode_t permissions);

/* The file's own dentry, or a passing one that stands in for it. The caller owns one reference. */
int dentry_of_file(struct fs *fs, struct file *file, struct dentry **dentry);

/* Lends the file that an inode `stands_in` for. */
struct file *stand_in_original(struct inode *inode);

/* An O_PATH file. */
int path_file_create(struct dentry *dentry, int flags, struct file **file);
