/* The inotify calls. */
#include "fs/notify/inotify.h"

#include "sentry/syscalls/paths/argument.h"

#include <sys/inotify.h>

#define KNOWN_BITS                                                                           \
    (IN_ALL_EVENTS | IN_UNMOUNT | IN_Q_OVERFLOW | IN_IGNORED | IN_ONLYDIR | IN_DONT_FOLLOW | \
     IN_EXCL_UNLINK | IN_MASK_CREATE | IN_MASK_ADD | IN_ISDIR | IN_ONESHOT)

long sys_inotify_init1(struct task *task, int flags)
{
    if (flags & ~(IN_CLOEXEC | IN_NONBLOCK))
        return -EINVAL;
    AUTO_FILE file = NULL;
    TRY(inotify_create(task->kernel->fs, flags, &file));
    return task_install_file(task, file, flags & IN_CLOEXEC);
}

long sys_inotify_init(struct task *task)
{
    return sys_inotify_init1(task, 0);
}

long sys_inotify_add_watch(struct task *task, int fd, guest_addr path, unsigned mask)
{
    if (!mask || mask & ~KNOWN_BITS)
        return -EINVAL;
    AUTO_FILE file = fd_get(task->files, fd);
    if (!file)
        return -EBADF;
    if ((mask & IN_MASK_ADD && mask & IN_MASK_CREATE) || !file_is_inotify(file))
        return -EINVAL;
    AUTO_DENTRY dentry = NULL;
    TRY(find_by_path(task, AT_FDCWD, path, mask & IN_DONT_FOLLOW ? AT_SYMLINK_NOFOLLOW : 0, &dentry));
    return inotify_watch(file, &task->caller, dentry, mask);
}

long sys_inotify_rm_watch(struct task *task, int fd, int number)
{
    AUTO_FILE file = fd_get(task->files, fd);
    if (!file)
        return -EBADF;
    return file_is_inotify(file) ? inotify_unwatch(file, number) : -EINVAL;
}
