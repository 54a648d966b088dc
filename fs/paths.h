/* What the path syscalls do to the tree. Each function has the checks and errors of its syscall. */
#pragma once

#include "fs/fs.h"

#include <sys/statfs.h>

static inline void dentry_put_scoped(struct dentry **dentry)
{
    dentry_put(*dentry);
}

#define AUTO_DENTRY CLEANUP(dentry_put_scoped) struct dentry *

/* `flags`: AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH. A file outside the tree, such as a pipe, gets a passing
 * dentry that stands for it. The caller owns one reference. */
int fs_lookup(const struct path_request *request, int flags, struct dentry **dentry);

/* fs_lookup and dentry_stat. `*lasting` says whether the same request gets the same answer, ENOENT included,
 * for as long as fs_version does. */
int fs_stat(const struct path_request *request, int flags, struct stat *stat, bool *lasting);
uint64_t fs_version(const struct fs *fs);

/* Whether it is a regular file that changes only with fs_version, and whose reads and close concern nobody
 * else. */
bool fs_file_is_plain(struct file *file);

/* As fs_open, with openat2's RESOLVE_ flags. */
int fs_open_resolving(const struct path_request *request, int flags, mode_t mode, uint64_t resolve,
                      struct file **file);

/* The part of opening that needs no path: -EINVAL for flags that contradict each other. */
int fs_check_open_flags(int flags);

int fs_mknod(const struct path_request *request, mode_t mode);
int fs_symlink(const struct path_request *request, const char *target);
int fs_link(struct dentry *existing, const struct path_request *request);
int fs_unlink(const struct path_request *request);
int fs_rmdir(const struct path_request *request);
int fs_rename(const struct path_request *from, const struct path_request *to, unsigned flags);

int fs_context_enter(struct fs_context *context, struct caller *caller, struct dentry *folder);
mode_t fs_context_set_umask(struct fs_context *context, mode_t mask); /* gives the old one */

/* The length of the working folder's path; -ENOENT if it has been removed. */
long fs_context_path(const struct fs_context *context, char *text, size_t capacity);

int dentry_stat(struct dentry *dentry, struct stat *stat);
void dentry_statfs(struct dentry *dentry, struct statfs *statfs);

/* False if the file has no time of birth. */
bool dentry_birth(const struct dentry *dentry, struct timespec *time);

/* `mode` is a mask of R_OK, W_OK and X_OK. */
int dentry_access(struct dentry *dentry, struct caller *caller, int mode);

/* `text` has room for PATH_MAX bytes. Returns the length, or -EINVAL if it is no link. */
long dentry_read_link(struct dentry *dentry, struct caller *caller, char *text);

int dentry_chmod(struct dentry *dentry, struct caller *caller, mode_t mode);
int dentry_chown(struct dentry *dentry, struct caller *caller, uint32_t uid, uint32_t gid);
int dentry_set_times(struct dentry *dentry, struct caller *caller, const struct timespec times[2]);
int dentry_truncate(struct dentry *dentry, struct caller *caller, uint64_t size);

int fs_truncate_file(struct file *file, struct caller *caller, uint64_t size);

/* To punch a hole, `caller` may be NULL. */
int fs_allocate(struct file *file, struct caller *caller, int mode, int64_t offset, int64_t length);

/* `flags`: MFD_ALLOW_SEALING, MFD_NOEXEC_SEAL. */
int fs_create_memfd(struct fs *fs, struct caller *caller, const char *name, unsigned flags,
                    struct file **file);

/* Linux 6.3 added these. */
enum { MEMFD_NOEXEC_SEAL = 0x8, MEMFD_EXEC = 0x10, SEAL_EXEC = 0x20 };

/* The kernel's O_LARGEFILE, which it sets on whatever a 64-bit program opens. glibc's is 0. */
enum { OPEN_LARGEFILE = 0100000 };
