/* execve and execveat. */
#include "sentry/exec.h"
#include "sentry/syscalls/syscalls.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

long sys_execveat(struct task *task, int fd, guest_addr path_in, guest_addr arguments, guest_addr environment,
                  int flags)
{
    char path[PATH_MAX];
    if (!TRY(copy_string_in(&task->caller, path, path_in, sizeof path)) && !(flags & AT_EMPTY_PATH))
        return -ENOENT;
    if (flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
        return -EINVAL;
    bool from_descriptor = fd != AT_FDCWD && path[0] != '/';
    AUTO_FILE base = from_descriptor ? fd_get_any(task->files, fd) : NULL;
    if (from_descriptor && !base)
        return -EBADF;

    /* An interpreter needs a path by which to open the script. */
    char descriptor_path[PATH_MAX + sizeof "/dev/fd/2147483647/"];
    if (from_descriptor)
        (void)snprintf(descriptor_path, sizeof descriptor_path, "/dev/fd/%d%s%s", fd, *path ? "/" : "", path);
    AUTO_PROGRAM program = exec_describe(task, from_descriptor ? descriptor_path : path);
    program.path_will_close = from_descriptor && fd_close_on_exec(task->files, fd);

    AUTO_FILE file = NULL;
    TRY(fs_open_executable(&(struct path_request){&task->caller, task->fs, base, path}, flags, &file));
    TRY(program_copy_strings(&program, arguments, environment));
    TRY(program_open(&program, file));
    if (!*path)
        TRY(file_name(program.executable.file, path, sizeof path));
    return exec_program(task, &program, path);
}

long sys_execve(struct task *task, guest_addr path, guest_addr arguments, guest_addr environment)
{
    return sys_execveat(task, AT_FDCWD, path, arguments, environment, 0);
}
