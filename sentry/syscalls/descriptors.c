/* Making, copying and closing descriptors. */
#include "fs/eventfd.h"
#include "fs/pipe.h"
#include "sentry/syscalls/syscalls.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/eventfd.h>

long sys_close(struct task *task, int fd)
{
    return fd_close(task->files, fd);
}

long sys_close_range(struct task *task, unsigned first, unsigned last, int flags)
{
    if (flags & ~(CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC) || first > last)
        return -EINVAL;
    if (flags & CLOSE_RANGE_UNSHARE)
        TRY(fdtable_unshare(&task->files));
    struct fdtable *table = task->files;
    int fd = fd_next(table, (int)MIN(first, FD_LIMIT));
    for (; fd >= 0 && (unsigned)fd <= last; fd = fd_next(table, fd + 1)) {
        if (flags & CLOSE_RANGE_CLOEXEC)
            fd_set_close_on_exec(table, fd, true);
        else
            fd_close(table, fd);
    }
    return 0;
}

long sys_dup(struct task *task, int fd)
{
    AUTO_FILE file = fd_get_any(task->files, fd);
    return file ? task_install_file(task, file, false) : -EBADF;
}

long sys_dup2(struct task *task, int fd, int target)
{
    if (fd != target)
        return sys_dup3(task, fd, target, 0);
    AUTO_FILE file = fd_get_any(task->files, fd);
    return file ? fd : -EBADF;
}

long sys_dup3(struct task *task, int fd, int target, int flags)
{
    if (flags & ~O_CLOEXEC || fd == target)
        return -EINVAL;
    AUTO_FILE file = fd_get_any(task->files, fd);
    if (!file || (unsigned)target >= MIN(task->process->limits[RLIMIT_NOFILE].rlim_cur, FD_LIMIT))
        return -EBADF;
    return fd_replace(task->files, target, file, flags & O_CLOEXEC);
}

long sys_fstat(struct task *task, int fd, guest_addr out)
{
    AUTO_FILE file = fd_get_any(task->files, fd);
    if (!file)
        return -EBADF;
    struct stat stat;
    TRY(file_stat(file, &stat));
    return copy_out(&task->caller, out, &stat, sizeof stat);
}

long sys_pipe(struct task *task, guest_addr out)
{
    return sys_pipe2(task, out, 0);
}

long sys_pipe2(struct task *task, guest_addr out, int flags)
{
    if (flags & ~(O_CLOEXEC | O_NONBLOCK | O_DIRECT))
        return -EINVAL;
    struct file *ends[2];
    TRY(pipe_create(&task->kernel->ledger, fs_next_inode_number(task->kernel->fs), flags, ends));
    AUTO_FILE reader = ends[0];
    AUTO_FILE writer = ends[1];

    int fds[2];
    fds[0] = TRY(task_install_file(task, reader, flags & O_CLOEXEC));
    fds[1] = task_install_file(task, writer, flags & O_CLOEXEC);
    int result = fds[1] < 0 ? fds[1] : copy_out(&task->caller, out, fds, sizeof fds);
    if (result < 0) {
        fd_close(task->files, fds[0]);
        fd_close(task->files, fds[1]);
    }
    return result;
}

long sys_eventfd(struct task *task, unsigned count)
{
    return sys_eventfd2(task, count, 0);
}

long sys_eventfd2(struct task *task, unsigned count, int flags)
{
    if (flags & ~(EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE))
        return -EINVAL;
    AUTO_FILE file = NULL;
    TRY(eventfd_create(&task->kernel->ledger, count, flags, &file));
    return task_install_file(task, file, flags & EFD_CLOEXEC);
}
