/* The rules for adding names to folders and taking them away. */
#pragma once

#include "fs/tree/walk.h"

/* May the caller add a name to this folder? */
int names_permit_addition(struct dentry *folder, const struct caller *caller);

/* May the caller take this name away, as a folder's or as a file's? On success its folder is complete. */
int names_permit_removal(struct dentry *victim, const struct caller *caller, bool as_folder);

/* Gives a new inode its owner and its name, and sets `place->found`. It consumes the reference, and takes
 * a NULL inode to mean that there was no room. */
int names_install(struct place *place, const struct caller *caller, struct inode *inode);

/* Makes a name for the inode, with mknod's checks. It consumes the reference as names_install does. */
int names_create(const struct path_request *request, struct inode *inode);
