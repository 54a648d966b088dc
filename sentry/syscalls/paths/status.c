/* The calls that ask about a file and change nothing. */
#include "sentry/quotes.h"
#include "sentry/syscalls/paths/argument.h"

#include <sys/sysmacros.h>
#include <unistd.h>

enum { STAT_FLAGS = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | AT_STATX_SYNC_TYPE };

static int find_for_stat(struct task *task, int folder, guest_addr path, int flags, struct dentry **dentry)
{
    if (flags & ~STAT_FLAGS)
        return -EINVAL;
    if (!path && flags & AT_EMPTY_PATH && folder >= 0)
        return find_by_descriptor(task, folder, true, dentry);
    return find_by_path(task, folder, path, flags, dentry);
}

static int stat_path(struct task *task, int folder, guest_addr path, int flags, struct stat *stat)
{
    if (flags & ~AT_SYMLINK_NOFOLLOW) {
        AUTO_DENTRY dentry = NULL;
        TRY(find_for_stat(task, folder, path, flags, &dentry));
        return dentry_stat(dentry, stat);
    }
    PATH_ARGUMENT(argument);
    TRY(path_argument_read(&argument, task, folder, path, flags));
    return quotes_stat(task, &argument.request, flags, stat);
}

long sys_newfstatat(struct task *task, int folder, guest_addr path, guest_addr out, int flags)
{
    struct stat stat;
    TRY(stat_path(task, folder, path, flags, &stat));
    return copy_out(&task->caller, out, &stat, sizeof stat);
}

long sys_stat(struct task *task, guest_addr path, guest_addr out)
{
    return sys_newfstatat(task, AT_FDCWD, path, out, 0);
}

long sys_lstat(struct task *task, guest_addr path, guest_addr out)
{
    return sys_newfstatat(task, AT_FDCWD, path, out, AT_SYMLINK_NOFOLLOW);
}

static struct statx_timestamp to_timestamp(struct timespec time)
{
    return (struct statx_timestamp){.tv_sec = time.tv_sec, .tv_nsec = (uint32_t)time.tv_nsec};
}

static struct statx to_statx(const struct stat *stat)
{
    return (struct statx){.stx_mask = STATX_BASIC_STATS,
                          .stx_blksize = (uint32_t)stat->st_blksize,
                          .stx_nlink = (uint32_t)stat->st_nlink,
                          .stx_uid = stat->st_uid,
                          .stx_gid = stat->st_gid,
                          .stx_mode = (uint16_t)stat->st_mode,
                          .stx_ino = stat->st_ino,
                          .stx_size = (uint64_t)stat->st_size,
                          .stx_blocks = (uint64_t)stat->st_blocks,
                          .stx_atime = to_timestamp(stat->st_atim),
                          .stx_ctime = to_timestamp(stat->st_ctim),
                          .stx_mtime = to_timestamp(stat->st_mtim),
                          .stx_rdev_major = major(stat->st_rdev),
                          .stx_rdev_minor = minor(stat->st_rdev),
                          .stx_dev_major = major(stat->st_dev),
                          .stx_dev_minor = minor(stat->st_dev)};
}

long sys_statx(struct task *task, int folder, guest_addr path, int flags, int mask, guest_addr out)
{
    if ((unsigned)mask & STATX__RESERVED || (flags & AT_STATX_SYNC_TYPE) == AT_STATX_SYNC_TYPE)
        return -EINVAL;
    AUTO_DENTRY dentry = NULL;
    TRY(find_for_stat(task, folder, path, flags, &dentry));
    struct stat stat;
    TRY(dentry_stat(dentry, &stat));

    struct statx statx = to_statx(&stat);
    struct timespec born;
    if (mask & STATX_BTIME && dentry_birth(dentry, &born)) {
        statx.stx_mask |= STATX_BTIME;
        statx.stx_btime = to_timestamp(born);
    }
    return copy_out(&task->caller, out, &statx, sizeof statx);
}

static long give_statfs(struct task *task, struct dentry *dentry, guest_addr out)
{
    struct statfs statfs;
    dentry_statfs(dentry, &statfs);
    return copy_out(&task->caller, out, &statfs, sizeof statfs);
}

long sys_statfs(struct task *task, guest_addr path, guest_addr out)
{
    AUTO_DENTRY dentry = NULL;
    TRY(find_by_path(task, AT_FDCWD, path, 0, &dentry));
    return give_statfs(task, dentry, out);
}

long sys_fstatfs(struct task *task, int fd, guest_addr out)
{
    AUTO_DENTRY dentry = NULL;
    TRY(find_by_descriptor(task, fd, true, &dentry));
    return give_statfs(task, dentry, out);
}

long sys_faccessat2(struct task *task, int folder, guest_addr path, int mode, int flags)
{
    if (mode & ~(R_OK | W_OK | X_OK) || flags & ~(AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    AUTO_DENTRY dentry = NULL;
    TRY(find_by_path(task, folder, path, flags, &dentry));
    return dentry_access(dentry, &task->caller, mode);
}

long sys_faccessat(struct task *task, int folder, guest_addr path, int mode)
{
    return sys_faccessat2(task, folder, path, mode, 0);
}

long sys_access(struct task *task, guest_addr path, int mode)
{
    return sys_faccessat2(task, AT_FDCWD, path, mode, 0);
}

long sys_readlinkat(struct task *task, int folder, guest_addr path, guest_addr out, int capacity)
{
    if (capacity <= 0)
        return -EINVAL;
    PATH_ARGUMENT(argument);
    TRY(path_argument_read(&argument, task, folder, path, AT_EMPTY_PATH));
    AUTO_DENTRY link = NULL;
    TRY(fs_lookup(&argument.request, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, &link));

    char target[PATH_MAX];
    long length = dentry_read_link(link, &task->caller, target);
    if (length < 0)
        return length == -EINVAL && !argument.text[0] ? -ENOENT : length;
    length = MIN(length, capacity);
    TRY(copy_out(&task->caller, out, target, (size_t)length));
    return length;
}

long sys_readlink(struct task *task, guest_addr path, guest_addr out, int capacity)
{
    return sys_readlinkat(task, AT_FDCWD, path, out, capacity);
}
