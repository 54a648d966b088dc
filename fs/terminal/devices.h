/* What the rest of fs needs from terminals. */
#pragma once

#include "fs/tree/dentry.h"

/* The `open` operations of /dev/ptmx and /dev/tty. */
int terminal_open_master(struct dentry *dentry, struct caller *caller, int flags, struct file **file);
int terminal_open_controlling(struct dentry *dentry, struct caller *caller, int flags, struct file **file);

void terminals_destroy(struct fs *fs);
