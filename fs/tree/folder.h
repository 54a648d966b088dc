/* A folder in memory: its dentries by the hash of their names, and by their position in a listing.
 *
 * One that came from the host is partial at first. It is completed before it is listed or loses a name, so
 * a removed name can never come back from the host. */
#pragma once

#include "base/view_message.h"
#include "fs/tree/dentry.h"

struct folder {
    struct inode inode;
    struct tree by_name, by_position;
    uint64_t insertions;
    struct list lost_names;

    char *origin; /* its path in the broker's view; NULL unless it came from the host */
    bool partial;
    unsigned trips, trips_left; /* single look-ups, before listing it whole is the better deal */
    unsigned opens;             /* of its files, that each took a trip */
    bool opened_ahead;          /* all of them, or as many as the broker would */
    struct view_cursor ahead;
    bool entered; /* see fs/host/foresight.h */
};

/* NULL when memory is short. */
struct inode *folder_create(struct fs *fs, mode_t permissions);

/* NULL unless it is a folder in memory. */
struct folder *folder_of(const struct dentry *dentry);

/* Looks only at what is in memory, known misses included. It gives no reference. */
struct dentry *folder_find(const struct folder *folder, struct name name);

/* Puts a dentry in its parent's lists, which take a reference, in place of a known miss. */
void folder_attach(struct dentry *dentry);

/* Undoes folder_attach, and drops the reference. */
void folder_detach(struct dentry *dentry);

/* Gives the inode a new name, and counts the link. A NULL inode records a miss. The result is borrowed, and
 * is NULL when memory is short. */
struct dentry *folder_add(struct dentry *folder, struct name name, struct inode *inode);

/* Call before the guest takes a name away, or moves it. 0 or -ENOSPC. */
int folder_prepare_loss(struct dentry *dentry);

/* NULL when memory is short. */
struct lost_name *lost_name_create(struct fs *fs, struct name name);

/* A name's rank is its folder's count of insertions when it came, and decides its position in a listing. */
uint64_t folder_rank(const struct dentry *dentry);
void folder_set_rank(struct dentry *dentry, uint64_t rank);

/* Steps through every name that is in memory, from the root on, each folder before its contents. */
struct dentry *folder_walk_next(const struct dentry *dentry);

/* Takes a name away, and counts the loss. The parent is complete. */
void folder_remove(struct dentry *dentry);

/* Removes everything beneath the folder. */
void folder_clear(struct dentry *top);

/* 0 or -ENOTEMPTY, unless the host cannot be asked. */
int folder_check_empty(struct dentry *folder);

/* Visits "." and "..", which take positions 0 and 1. False if the visitor has no more room. */
bool folder_list_dots(struct file *file, directory_visitor *visit, void *state);

enum { FOLDER_FIRST_POSITION = 2 };

/* The `seek` operation of every open folder. */
long folder_file_seek(struct file *file, int64_t offset, int whence);
