/* Changes to the tree that no single syscall makes. */
#pragma once

#include "fs/fs.h"

/* Opens a nameless file that is to take the path's place, or that of the file to which it links. It has the
 * mode of the file that is there, or else `mode`. The caller owns one reference. */
int fs_open_replacement(const struct path_request *request, mode_t mode, struct file **file);

/* Gives that file the name, in one step. Whoever has the old file open keeps it. */
int fs_replace(const struct path_request *request, struct file *file);

/* As rm -r, at any depth. It yields, follows no last link, and needs no memory. */
int fs_remove_tree(const struct path_request *request);
