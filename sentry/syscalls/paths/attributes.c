/* The calls that change a file's mode, owner, times or size. */
#include "sentry/syscalls/paths/argument.h"

#include <sys/time.h>

long sys_fchmodat2(struct task *task, int folder, guest_addr path, mode_t mode, int flags)
{
    if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    AUTO_DENTRY dentry = NULL;
    TRY(find_by_path(task, folder, path, flags, &dentry));
    return dentry_chmod(dentry, &task->caller, mode);
}

long sys_fchmodat(struct task *task, int folder, guest_addr path, mode_t mode)
{
    return sys_fchmodat2(task, folder, path, mode, 0);
}

long sys_chmod(struct task *task, guest_addr path, mode_t mode)
{
    return sys_fchmodat(task, AT_FDCWD, path, mode);
}

long sys_fchmod(struct task *task, int fd, mode_t mode)
{
    AUTO_DENTRY dentry = NULL;
    TRY(find_by_descriptor(task, fd, false, &dentry));
    return dentry_chmod(dentry, &task->caller, mode);
}

long sys_fchownat(struct task *task, int folder, guest_addr path, unsigned uid, unsigned gid, int flags)
{
    if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    AUTO_DENTRY dentry = NULL;
    TRY(find_by_path(task, folder, path, flags, &dentry));
    return dentry_chown(dentry, &task->caller, uid, gid);
}

long sys_chown(struct task *task, guest_addr path, unsigned uid, unsigned gid)
{
    return sys_fchownat(task, AT_FDCWD, path, uid, gid, 0);
}

long sys_lchown(struct task *task, guest_addr path, unsigned uid, unsigned gid)
{
    return sys_fchownat(task, AT_FDCWD, path, uid, gid, AT_SYMLINK_NOFOLLOW);
}

long sys_fchown(struct task *task, int fd, unsigned uid, unsigned gid)
{
    AUTO_DENTRY dentry = NULL;
    TRY(find_by_descriptor(task, fd, false, &dentry));
    return dentry_chown(dentry, &task->caller, uid, gid);
}

/* With no path, `folder` is the file itself. With no times, both are now. */
static long set_times(struct task *task, int folder, guest_addr path, const struct timespec *times, int flags)
{
    static const struct timespec now[2] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_NOW}};
    bool by_descriptor = !path && folder != AT_FDCWD;
    if (flags & ~(by_descriptor ? 0 : AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    AUTO_DENTRY dentry = NULL;
    TRY(by_descriptor ? find_by_descriptor(task, folder, false, &dentry)
                      : find_by_path(task, folder, path, flags, &dentry));
    return dentry_set_times(dentry, &task->caller, times ? times : now);
}

long sys_utimensat(struct task *task, int folder, guest_addr path, guest_addr address, int flags)
{
    if (!address)
        return set_times(task, folder, path, NULL, flags);
    struct timespec times[2];
    TRY(copy_in(&task->caller, times, address, sizeof times));
    if (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT)
        return 0;
    return set_times(task, folder, path, times, flags);
}

long sys_futimesat(struct task *task, int folder, guest_addr path, guest_addr address)
{
    if (!address)
        return set_times(task, folder, path, NULL, 0);
    struct timeval given[2];
    TRY(copy_in(&task->caller, given, address, sizeof given));
    struct timespec times[2];
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        if (given[i].tv_usec < 0 || given[i].tv_usec >= SECOND / MICROSECOND)
            return -EINVAL;
        times[i] = (struct timespec){given[i].tv_sec, given[i].tv_usec * MICROSECOND};
    }
    return set_times(task, folder, path, times, 0);
}

long sys_utimes(struct task *task, guest_addr path, guest_addr address)
{
    return sys_futimesat(task, AT_FDCWD, path, address);
}

long sys_utime(struct task *task, guest_addr path, guest_addr address)
{
    if (!address)
        return set_times(task, AT_FDCWD, path, NULL, 0);
    time_t seconds[2];
    TRY(copy_in(&task->caller, seconds, address, sizeof seconds));
    return set_times(task, AT_FDCWD, path, (struct timespec[]){{seconds[0], 0}, {seconds[1], 0}}, 0);
}

long sys_truncate(struct task *task, guest_addr path, long size)
{
    if (size < 0)
        return -EINVAL;
    AUTO_DENTRY dentry = NULL;
    TRY(find_by_path(task, AT_FDCWD, path, 0, &dentry));
    return dentry_truncate(dentry, &task->caller, (uint64_t)size);
}

long sys_ftruncate(struct task *task, int fd, long size)
{
    if (size < 0)
        return -EINVAL;
    AUTO_FILE file = fd_get(task->files, fd);
    return file ? fs_truncate_file(file, &task->caller, (uint64_t)size) : -EBADF;
}

long sys_fallocate(struct task *task, int fd, int mode, long offset, long length)
{
    AUTO_FILE file = fd_get(task->files, fd);
    return file ? fs_allocate(file, &task->caller, mode, offset, length) : -EBADF;
}
