/* Extended attributes, as tmpfs has them for an ordinary user: only "user." names can be set. They belong to
 * the inode, and are charged. Each function has the checks and errors of its syscall. */
#pragma once

#include "fs/fs.h"

struct inode;
struct restorer;
struct saver;

/* `value` is what the guest gave. `flags`: XATTR_CREATE, XATTR_REPLACE. */
int xattr_set(struct dentry *dentry, struct caller *caller, const char *name, const void *value, size_t size,
              int flags);
int xattr_remove(struct dentry *dentry, struct caller *caller, const char *name);

/* Each returns the size of its answer, which it copies out unless `capacity` is 0. */
long xattr_get(struct dentry *dentry, struct caller *caller, const char *name, guest_addr out,
               size_t capacity);
long xattr_list(struct dentry *dentry, struct caller *caller, guest_addr out, size_t capacity);

void xattr_release_all(struct inode *inode);

void xattr_save_all(struct saver *saver, const struct inode *inode);
void xattr_restore_all(struct restorer *restorer, struct inode *inode);
