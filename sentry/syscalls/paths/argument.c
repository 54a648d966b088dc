#include "sentry/syscalls/paths/argument.h"

int path_argument_read(struct path_argument *argument, struct task *task, int folder, guest_addr path,
                       int flags)
{
    argument->request = (struct path_request){&task->caller, task->fs, NULL, argument->text};
    long length = TRY(copy_string_in(&task->caller, argument->text, path, sizeof argument->text));
    if (!length && !(flags & AT_EMPTY_PATH))
        return -ENOENT;
    if (folder == AT_FDCWD || argument->text[0] == '/')
        return 0;
    argument->request.base = fd_get_any(task->files, folder);
    return argument->request.base ? 0 : -EBADF;
}

int find_by_path(struct task *task, int folder, guest_addr path, int flags, struct dentry **dentry)
{
    PATH_ARGUMENT(argument);
    TRY(path_argument_read(&argument, task, folder, path, flags));
    return fs_lookup(&argument.request, flags, dentry);
}

int find_by_descriptor(struct task *task, int fd, bool any, struct dentry **dentry)
{
    AUTO_FILE file = any ? fd_get_any(task->files, fd) : fd_get(task->files, fd);
    if (!file)
        return -EBADF;
    return fs_lookup(&(struct path_request){&task->caller, task->fs, file, ""}, AT_EMPTY_PATH, dentry);
}
