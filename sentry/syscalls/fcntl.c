/* fcntl, and the ioctls that every file has. */
#include "fs/pipe.h"
#include "sentry/file_owner.h"
#include "sentry/syscalls/locks.h"
#include "sentry/syscalls/syscalls.h"

#include <limits.h>
#include <sys/ioctl.h>

#ifndef F_DUPFD_QUERY
#define F_DUPFD_QUERY 1027
#endif

enum { CHANGEABLE_FLAGS = O_APPEND | O_NONBLOCK | O_DIRECT | O_NOATIME };

static long duplicate(struct task *task, struct file *file, unsigned lowest, bool close_on_exec)
{
    uint64_t limit = MIN(task->process->limits[RLIMIT_NOFILE].rlim_cur, FD_LIMIT);
    return lowest < limit ? fd_install(task->files, file, close_on_exec, (int)lowest, limit) : -EINVAL;
}

static long is_duplicate(struct task *task, const struct file *file, int other_fd)
{
    AUTO_FILE other = fd_get_any(task->files, other_fd);
    return other ? other == file : -EBADF;
}

static long set_flags(struct task *task, struct file *file, int fd, int flags)
{
    if (flags & ~file->flags & (O_NOATIME | O_DIRECT)) {
        struct stat stat;
        TRY(file_stat(file, &stat));
        if (flags & ~file->flags & O_NOATIME && stat.st_uid != task->caller.uid)
            return -EPERM;
        if (flags & O_DIRECT && !S_ISFIFO(stat.st_mode) && !S_ISREG(stat.st_mode))
            return -EINVAL;
    }
    if (file_set_async(task->kernel, file, fd, flags & O_ASYNC) == -ENOMEM)
        return -ENOMEM;
    file->flags = (file->flags & ~CHANGEABLE_FLAGS) | (flags & CHANGEABLE_FLAGS);
    return 0;
}

static struct f_owner_ex get_owner(struct task *task, struct file *file)
{
    const struct file_owner *owner = file_owner_find(file);
    struct f_owner_ex target = owner ? owner->target : (struct f_owner_ex){.type = F_OWNER_TID};
    if (!file_owner_exists(task->kernel, target))
        target.pid = 0;
    return target;
}

static long set_owner(struct task *task, struct file *file, struct f_owner_ex target)
{
    if (target.type != F_OWNER_TID && target.type != F_OWNER_PID && target.type != F_OWNER_PGRP)
        return -EINVAL;
    if (target.pid && !task_find(task->kernel, target.pid) && !file_owner_exists(task->kernel, target))
        return -ESRCH;
    struct file_owner *owner = file_owner_make(task->kernel, file);
    if (!owner)
        return -ENOMEM;
    owner->target = target;
    return 0;
}

static long set_signal(struct task *task, struct file *file, unsigned number)
{
    if (number >= _NSIG)
        return -EINVAL;
    struct file_owner *owner = file_owner_make(task->kernel, file);
    if (!owner)
        return -ENOMEM;
    owner->signal = (int)number;
    return 0;
}

static long control_owner(struct task *task, struct file *file, int command, uint64_t argument)
{
    struct f_owner_ex target = get_owner(task, file);
    int id = (int)argument;
    switch (command) {
    case F_GETOWN:
        return target.type == F_OWNER_PGRP ? -target.pid : target.pid;
    case F_SETOWN:
        if (id == INT_MIN)
            return -EINVAL;
        return set_owner(task, file, (struct f_owner_ex){id < 0 ? F_OWNER_PGRP : F_OWNER_PID, MAX(id, -id)});
    case F_GETOWN_EX:
        return copy_out(&task->caller, argument, &target, sizeof target);
    case F_SETOWN_EX:
        TRY(copy_in(&task->caller, &target, argument, sizeof target));
        return set_owner(task, file, target);
    case F_GETSIG:
        return file_owner_find(file) ? file_owner_find(file)->signal : 0;
    case F_SETSIG:
        return set_signal(task, file, (unsigned)argument);
    default:
        return -EINVAL;
    }
}

/* The commands that an O_PATH file does not take. */
static long control_file(struct task *task, struct file *file, int fd, int command, uint64_t argument)
{
    switch (command) {
    case F_SETFL:
        return set_flags(task, file, fd, (int)argument);
    case F_GETPIPE_SZ:
        return file_is_pipe(file) ? pipe_capacity(file) : -EBADF;
    case F_SETPIPE_SZ:
        return file_is_pipe(file) ? pipe_resize(file, (unsigned)argument) : -EBADF;
    case F_GET_SEALS:
    case F_ADD_SEALS:
        return file->ops->seals ? file->ops->seals(file, command, (unsigned)argument) : -EINVAL;
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_GETLK:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
        return control_lock(task, file, fd, command, argument);
    case F_GETLEASE:
        return F_UNLCK;
    case F_NOTIFY: /* with no events it cancels the folder's watch, and there is never one */
        return (unsigned)argument & ~DN_MULTISHOT ? syscall_unsupported(task, -EINVAL) : 0;
    case F_SETLEASE:
        return syscall_unsupported(task, -EINVAL);
    default:
        return control_owner(task, file, command, argument);
    }
}

long sys_fcntl(struct task *task, int fd, int command, uint64_t argument)
{
    AUTO_FILE file = fd_get_any(task->files, fd);
    if (!file)
        return -EBADF;
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return duplicate(task, file, (unsigned)argument, command == F_DUPFD_CLOEXEC);
    case F_DUPFD_QUERY:
        return is_duplicate(task, file, (int)argument);
    case F_GETFD:
        return fd_close_on_exec(task->files, fd) ? FD_CLOEXEC : 0;
    case F_SETFD:
        fd_set_close_on_exec(task->files, fd, argument & FD_CLOEXEC);
        return 0;
    case F_GETFL:
        return file->flags;
    default:
        return file->flags & O_PATH ? -EBADF : control_file(task, file, fd, command, argument);
    }
}

static long count_unread(struct task *task, struct file *file, guest_addr out)
{
    struct stat stat;
    TRY(file_stat(file, &stat));
    int unread = (int)(stat.st_size - file->position);
    return copy_out(&task->caller, out, &unread, sizeof unread);
}

long sys_ioctl(struct task *task, int fd, unsigned request, uint64_t argument)
{
    AUTO_FILE file = call_file(task, fd);
    if (!file)
        return -EBADF;
    if (request == FIOCLEX || request == FIONCLEX) {
        fd_set_close_on_exec(task->files, fd, request == FIOCLEX);
        return 0;
    }
    if (request == FIONBIO || request == FIOASYNC) {
        int on;
        TRY(copy_in(&task->caller, &on, argument, sizeof on));
        if (request == FIOASYNC)
            return file_set_async(task->kernel, file, fd, on);
        file->flags = on ? file->flags | O_NONBLOCK : file->flags & ~O_NONBLOCK;
        return 0;
    }
    if (request == FIONREAD && file_type(file) == S_IFREG)
        return count_unread(task, file, argument);
    return file->ops->ioctl ? file->ops->ioctl(file, &task->caller, request, argument) : -ENOTTY;
}
