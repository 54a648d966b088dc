/* The sandbox's file system, as the rest of the sentry uses it. */
#pragma once

#include "base/loop.h"
#include "fs/file.h"

struct fs;

/* A working folder and a umask. Threads share one. */
struct fs_context;

/* Makes an empty tree. `channel` reaches the broker's file service; with -1 no host file is shown. */
int fs_create(struct ledger *ledger, struct loop *loop, int channel, struct fs **created);

/* Says that the tree now has what every sandbox starts with, which a snapshot leaves out. */
void fs_mark_built(struct fs *fs);

/* How many descriptors it may hold for host files that the guest has not asked for yet. At first, none. */
void fs_allow_early_files(struct fs *fs, size_t count);

/* Closes the host files that are not in use. They are asked for again if need be. */
void fs_close_idle_files(struct fs *fs);

/* The second fetches a little more of what the guest is likely to need, while the first is true. */
bool fs_has_foresight(const struct fs *fs);
void fs_use_foresight(struct fs *fs);

/* Every file and context has been released. */
void fs_destroy(struct fs *fs);

/* Charges the pages that guests have touched through mappings since the last call. */
void fs_resample(struct fs *fs);

/* A number that no other inode has, for pipes and sockets too. */
uint64_t fs_next_inode_number(struct fs *fs);

/* NULL when memory is short. A new context starts at the root, with umask 022. */
struct fs_context *fs_context_create(struct fs *fs);
struct fs_context *fs_context_copy(const struct fs_context *context);
struct fs_context *fs_context_get(struct fs_context *context);
void fs_context_put(struct fs_context *context);

/* A path, who asks, and where a relative one starts. */
struct path_request {
    struct caller *caller;
    struct fs_context *context;
    struct file *base; /* NULL for the working folder */
    const char *path;
};

/* As open(2). On success the caller owns one reference. */
int fs_open(const struct path_request *request, int flags, mode_t mode, struct file **file);

/* Opens a regular file for reading, with execve's checks. `flags`: AT_EMPTY_PATH, AT_SYMLINK_NOFOLLOW. */
int fs_open_executable(const struct path_request *request, int flags, struct file **file);

int fs_chdir(const struct path_request *request);
int fs_mkdir(const struct path_request *request, mode_t mode);

/* A nameless, empty, read-write file in memory: a memfd, or what lies behind shared anonymous memory. */
int fs_create_unnamed(struct fs *fs, struct caller *caller, const char *name, uint64_t size,
                      struct file **file);

/* Socket files. Each gives an inode number, which is never reused, for net to find the socket by. */
int fs_create_socket_node(const struct path_request *request, uint64_t *inode);
int fs_find_socket_node(const struct path_request *request, uint64_t *inode);

void dentry_put(struct dentry *dentry); /* accepts NULL */

/* The absolute path, with " (deleted)" after an unlinked one. Returns the length, or -ENAMETOOLONG. */
long dentry_path(const struct dentry *dentry, char *text, size_t capacity);
