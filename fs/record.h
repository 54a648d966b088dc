/* The file tree in a snapshot.
 *
 * The files' part has what the guest made or changed. A restore lays that over a tree which has just what
 * every sandbox starts with. Whatever else a process holds, such as an unlinked file, a host file or an entry
 * of /proc, is written with the processes, when something first refers to it. */
#pragma once

#include "fs/file_record.h"
#include "fs/fs.h"

struct inode;

/* Writes the files' part. */
void fs_save(struct saver *saver, struct fs *fs);

/* Call first in the processes' part. It lists the host files that are in use, so that a restore can open them
 * all in a few trips, and see whether they have changed. */
void fs_save_host_files(struct saver *saver, struct fs *fs);

/* Each of these accepts NULL. Every inode keeps its number, so a socket can name its node by that. */
void save_dentry(struct saver *saver, struct dentry *dentry);
void save_inode(struct saver *saver, struct inode *inode);
void save_fs_context(struct saver *saver, struct fs_context *context);

/* Each lends an object, and only an optional one can be NULL. A dentry has an inode. That may be of any kind,
 * so check before you rely on one. */
struct dentry *restore_dentry(struct restorer *restorer);
struct dentry *restore_optional_dentry(struct restorer *restorer);
struct inode *restore_inode(struct restorer *restorer);
struct fs_context *restore_fs_context(struct restorer *restorer);
struct fs_context *restore_optional_fs_context(struct restorer *restorer);

/* Grows whenever the guest changes a host file or folder, or anything that it has made beneath one. A restore
 * continues the count. */
uint64_t fs_host_changes(const struct fs *fs);
