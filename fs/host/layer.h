/* The host layer fills folders from the broker's view, on first use. What it has learnt stays, misses
 * included, so later changes on the host may not show. Each inode remembers its own path in the view, and
 * so survives being renamed. */
#pragma once

#include "fs/tree/folder.h"

#define BYTECODE_FOLDER "__pycache__"

/* Makes the root show the view. It asks the broker nothing yet. */
int host_attach_root(struct fs *fs);

/* Makes a new folder a partial one, for this path in the view. */
int host_set_origin(struct folder *folder, const char *path, unsigned trips);

/* Settles one name that a partial folder does not have in memory. */
int host_fetch(struct dentry *dentry, const struct lookup *lookup);

/* Call before a trip to open one of the folder's files. Once that happens often enough, this opens the next
 * batch of them, as the guest will probably want more. */
void host_open_ahead(struct dentry *dentry);

/* Opens the next batch of a host folder's files. False if it made no trip. */
bool host_open_batch(struct dentry *dentry);

/* Brings in all of a folder's names, if it is partial. */
int host_complete(struct dentry *dentry);
