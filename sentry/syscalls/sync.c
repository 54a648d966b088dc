/* Flushing and read-ahead. Files live in memory, as on a tmpfs, so the checks are all the work there is. */
#include "sentry/syscalls/syscalls.h"

#include <fcntl.h>

static bool has_storage(struct file *file)
{
    mode_t type = file_type(file);
    return type == S_IFREG || type == S_IFDIR;
}

long sys_fsync(struct task *task, int fd)
{
    AUTO_FILE file = fd_get(task->files, fd);
    if (!file)
        return -EBADF;
    return has_storage(file) ? 0 : -EINVAL;
}

long sys_fdatasync(struct task *task, int fd)
{
    return sys_fsync(task, fd);
}

long sys_sync(struct task *task)
{
    return 0;
}

long sys_syncfs(struct task *task, int fd)
{
    AUTO_FILE file = fd_get(task->files, fd);
    return file ? 0 : -EBADF;
}

long sys_sync_file_range(struct task *task, int fd, long offset, long size, int flags)
{
    AUTO_FILE file = fd_get(task->files, fd);
    if (!file)
        return -EBADF;
    if (flags & ~(SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER))
        return -EINVAL;
    if (offset < 0 || size < 0 || size > INT64_MAX - offset)
        return -EINVAL;
    return has_storage(file) ? 0 : -ESPIPE;
}

long sys_fadvise64(struct task *task, int fd, long offset, long size, int advice)
{
    AUTO_FILE file = fd_get(task->files, fd);
    if (!file)
        return -EBADF;
    if (file_type(file) == S_IFIFO)
        return -ESPIPE;
    return size < 0 || advice < POSIX_FADV_NORMAL || advice > POSIX_FADV_NOREUSE ? -EINVAL : 0;
}

long sys_readahead(struct task *task, int fd, long offset, size_t size)
{
    AUTO_FILE file = fd_get(task->files, fd);
    if (!file || !file_readable(file))
        return -EBADF;
    return file_type(file) == S_IFREG && size <= INT64_MAX ? 0 : -EINVAL;
}
