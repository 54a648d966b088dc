/* What the tree's records share.
 *
 * A dentry's record follows those of its ancestors, and makes the name at once, without asking the host. An
 * inode that can have several names has a record of its own. Any other is part of its dentry's, so that no
 * snapshot can give a folder two. */
#pragma once

#include "fs/record.h"
#include "fs/tree/dentry.h"

extern const struct object_kind dentry_family, folder_kind, name_kind, standard_kind, generated_kind,
    stand_in_kind;
extern const struct object_kind inode_family, regular_kind, symlink_kind, node_kind;
extern const struct object_kind open_regular_kind, open_folder_kind, open_path_kind, open_device_kind,
    open_generated_kind;

/* Counters are kept far from overflowing. */
#define RECORD_COUNTER_MAX ((uint64_t)1 << 60)

/* As save_dentry, with no reference. */
void save_with_ancestors(struct saver *saver, struct dentry *dentry);

/* Everything that all inodes have, but the type and the count of links. */
void save_attributes(struct saver *saver, const struct inode *inode);
void restore_attributes(struct restorer *restorer, struct inode *inode);

/* Where a dentry belongs. */
struct placement {
    struct dentry *parent; /* a folder in memory; NULL for the root, which has nothing more */
    struct name name;
    bool deleted, native;
    uint64_t rank;
};

void save_placement(struct saver *saver, const struct dentry *dentry);
struct placement restore_placement(struct restorer *restorer);

/* One step of a path, terminated. */
struct name restore_name(struct restorer *restorer);

/* Gives the inode that name, in place of whatever has it. The caller owns one reference. */
struct dentry *restore_at(struct restorer *restorer, const struct placement *placement, struct inode *inode);

/* Takes a name from a folder, if it is there in memory, with all that lies beneath it. */
void restore_without(struct restorer *restorer, struct dentry *folder, struct name name);

/* The record of an open file with no state of its own: its dentry, its access mode and its status. After the
 * dentry has been read and checked, the rest is restored with the inode's `open`, which needs no caller. */
void save_tree_file(struct saver *saver, void *object);
struct file *restore_by_opening(struct restorer *restorer, struct dentry *dentry);
