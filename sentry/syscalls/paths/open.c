#include "sentry/syscalls/paths/argument.h"

#include <linux/openat2.h>
#include <sys/mman.h>

enum {
    KNOWN_OPEN_FLAGS = O_ACCMODE | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_APPEND | O_NONBLOCK | O_SYNC |
                       O_ASYNC | O_DIRECT | OPEN_LARGEFILE | O_NOFOLLOW | O_NOATIME | O_CLOEXEC | O_PATH |
                       O_TMPFILE,
    KNOWN_PATH_FLAGS = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
    CREATING_FLAGS = O_CREAT | (O_TMPFILE & ~O_DIRECTORY),
    KNOWN_RESOLVE_FLAGS = RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH |
                          RESOLVE_IN_ROOT | RESOLVE_CACHED,
    /* MFD_HUGETLB's choice of a page size. */
    HUGE_SIZE_SHIFT = 26,
};

static long open_path(struct task *task, int folder, guest_addr path, int flags, mode_t mode,
                      uint64_t resolve)
{
    TRY(fs_check_open_flags(flags));
    PATH_ARGUMENT(argument);
    TRY(path_argument_read(&argument, task, folder, path, 0));
    if (resolve & RESOLVE_IN_ROOT && folder != AT_FDCWD && !argument.request.base) {
        argument.request.base = fd_get_any(task->files, folder);
        if (!argument.request.base)
            return -EBADF;
    }
    /* With no descriptor to give, nothing may be created or truncated. */
    TRY(fd_lowest_free(task->files, 0, task->process->limits[RLIMIT_NOFILE].rlim_cur));

    AUTO_FILE file = NULL;
    TRY(fs_open_resolving(&argument.request, flags, mode, resolve, &file));
    return read_ahead_note_open(task, task_install_file(task, file, flags & O_CLOEXEC));
}

long sys_openat(struct task *task, int folder, guest_addr path, int flags, mode_t mode)
{
    return open_path(task, folder, path, flags, mode, 0);
}

long sys_open(struct task *task, guest_addr path, int flags, mode_t mode)
{
    return sys_openat(task, AT_FDCWD, path, flags, mode);
}

long sys_creat(struct task *task, guest_addr path, mode_t mode)
{
    return sys_open(task, path, O_CREAT | O_WRONLY | O_TRUNC, mode);
}

/* A newer program may pass a longer structure, if the fields that we lack are zero. */
static int read_how(struct task *task, guest_addr address, size_t size, struct open_how *how)
{
    char extra[PAGE_BYTES];
    if (size < sizeof *how)
        return -EINVAL;
    if (size > sizeof extra)
        return -E2BIG;
    TRY(copy_in(&task->caller, extra, address + sizeof *how, size - sizeof *how));
    for (size_t i = 0; i < size - sizeof *how; i++) {
        if (extra[i])
            return -E2BIG;
    }
    return copy_in(&task->caller, how, address, sizeof *how);
}

long sys_openat2(struct task *task, int folder, guest_addr path, guest_addr address, size_t size)
{
    struct open_how how;
    TRY(read_how(task, address, size, &how));
    if (how.flags & ~(uint64_t)(how.flags & O_PATH ? KNOWN_PATH_FLAGS : KNOWN_OPEN_FLAGS))
        return -EINVAL;
    if (how.resolve & ~(uint64_t)KNOWN_RESOLVE_FLAGS ||
        (how.resolve & RESOLVE_BENEATH && how.resolve & RESOLVE_IN_ROOT))
        return -EINVAL;
    if (how.mode & ~(uint64_t)(how.flags & CREATING_FLAGS ? ALLPERMS : 0))
        return -EINVAL;
    if (how.resolve & RESOLVE_CACHED && how.flags & (CREATING_FLAGS | O_TRUNC))
        return -EAGAIN;
    return open_path(task, folder, path, (int)how.flags, (mode_t)how.mode, how.resolve);
}

long sys_memfd_create(struct task *task, guest_addr address, int given_flags)
{
    unsigned flags = (unsigned)given_flags;
    unsigned known = MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_HUGETLB | MEMFD_NOEXEC_SEAL | MEMFD_EXEC;
    if (flags & MFD_HUGETLB)
        known |= ~0U << HUGE_SIZE_SHIFT;
    if (flags & ~known || (flags & MEMFD_NOEXEC_SEAL && flags & MEMFD_EXEC))
        return -EINVAL;
    if (flags & MFD_HUGETLB)
        return syscall_unsupported(task, -ENOSYS);

    char name[NAME_MAX + 1];
    long length = copy_string_in(&task->caller, name, address, sizeof name);
    if (length < 0)
        return length == -ENAMETOOLONG ? -EINVAL : length;
    AUTO_FILE file = NULL;
    TRY(fs_create_memfd(task->kernel->fs, &task->caller, name, flags, &file));
    return task_install_file(task, file, flags & MFD_CLOEXEC);
}
