/* The calls that make, remove and move names. */
#include "sentry/syscalls/paths/argument.h"

#include <stdio.h>

long sys_mkdirat(struct task *task, int folder, guest_addr path, mode_t mode)
{
    PATH_ARGUMENT(argument);
    TRY(path_argument_read(&argument, task, folder, path, 0));
    return fs_mkdir(&argument.request, mode);
}

long sys_mkdir(struct task *task, guest_addr path, mode_t mode)
{
    return sys_mkdirat(task, AT_FDCWD, path, mode);
}

long sys_mknodat(struct task *task, int folder, guest_addr path, mode_t mode, unsigned device)
{
    PATH_ARGUMENT(argument);
    TRY(path_argument_read(&argument, task, folder, path, 0));
    return fs_mknod(&argument.request, mode);
}

long sys_mknod(struct task *task, guest_addr path, mode_t mode, unsigned device)
{
    return sys_mknodat(task, AT_FDCWD, path, mode, device);
}

long sys_symlinkat(struct task *task, guest_addr target, int folder, guest_addr path)
{
    PATH_ARGUMENT(contents);
    PATH_ARGUMENT(argument);
    TRY(path_argument_read(&contents, task, AT_FDCWD, target, 0));
    TRY(path_argument_read(&argument, task, folder, path, 0));
    return fs_symlink(&argument.request, contents.text);
}

long sys_symlink(struct task *task, guest_addr target, guest_addr path)
{
    return sys_symlinkat(task, target, AT_FDCWD, path);
}

long sys_linkat(struct task *task, int old_folder, guest_addr old_path, int folder, guest_addr path,
                int flags)
{
    if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    AUTO_DENTRY existing = NULL;
    TRY(find_by_path(task, old_folder, old_path,
                     flags | (flags & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW), &existing));
    PATH_ARGUMENT(argument);
    TRY(path_argument_read(&argument, task, folder, path, 0));
    return fs_link(existing, &argument.request);
}

long sys_link(struct task *task, guest_addr old_path, guest_addr path)
{
    return sys_linkat(task, AT_FDCWD, old_path, AT_FDCWD, path, 0);
}

long sys_unlinkat(struct task *task, int folder, guest_addr path, int flags)
{
    if (flags & ~AT_REMOVEDIR)
        return -EINVAL;
    PATH_ARGUMENT(argument);
    TRY(path_argument_read(&argument, task, folder, path, 0));
    return flags ? fs_rmdir(&argument.request) : fs_unlink(&argument.request);
}

long sys_unlink(struct task *task, guest_addr path)
{
    return sys_unlinkat(task, AT_FDCWD, path, 0);
}

long sys_rmdir(struct task *task, guest_addr path)
{
    return sys_unlinkat(task, AT_FDCWD, path, AT_REMOVEDIR);
}

long sys_renameat2(struct task *task, int old_folder, guest_addr old_path, int folder, guest_addr path,
                   int flags)
{
    if (flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE | RENAME_WHITEOUT))
        return -EINVAL;
    if (flags & RENAME_EXCHANGE && flags != RENAME_EXCHANGE)
        return -EINVAL;
    if (flags & RENAME_WHITEOUT)
        return syscall_unsupported(task, -EINVAL);
    PATH_ARGUMENT(from);
    PATH_ARGUMENT(to);
    TRY(path_argument_read(&from, task, old_folder, old_path, 0));
    TRY(path_argument_read(&to, task, folder, path, 0));
    return fs_rename(&from.request, &to.request, (unsigned)flags);
}

long sys_renameat(struct task *task, int old_folder, guest_addr old_path, int folder, guest_addr path)
{
    return sys_renameat2(task, old_folder, old_path, folder, path, 0);
}

long sys_rename(struct task *task, guest_addr old_path, guest_addr path)
{
    return sys_renameat2(task, AT_FDCWD, old_path, AT_FDCWD, path, 0);
}
