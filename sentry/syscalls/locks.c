#include "sentry/syscalls/locks.h"

#include "sentry/syscalls/syscalls.h"

#include <fcntl.h>
#include <sys/file.h>

static long find_origin(struct file *file, int whence)
{
    if (whence == SEEK_SET || whence == SEEK_CUR)
        return whence == SEEK_CUR ? file->position : 0;
    if (whence != SEEK_END)
        return -EINVAL;
    struct stat stat;
    TRY(file_stat(file, &stat));
    return stat.st_size;
}

static int parse_lock(struct file *file, const struct flock *given, struct lock *lock)
{
    int64_t start;
    if (__builtin_add_overflow(TRY(find_origin(file, given->l_whence)), given->l_start, &start))
        return -EOVERFLOW;
    if (start < 0 || given->l_len < -start)
        return -EINVAL;
    if (given->l_len > 0 && given->l_len - 1 > INT64_MAX - start)
        return -EOVERFLOW;
    uint64_t other_end = given->l_len ? (uint64_t)start + (uint64_t)given->l_len : LOCK_NO_END;
    lock->start = MIN((uint64_t)start, other_end);
    lock->end = MAX((uint64_t)start, other_end);
    lock->type = given->l_type;
    return lock->type == F_RDLCK || lock->type == F_WRLCK || lock->type == F_UNLCK ? 0 : -EINVAL;
}

static long test_lock(struct task *task, struct file *file, bool by_file, guest_addr address)
{
    struct flock given;
    TRY(copy_in(&task->caller, &given, address, sizeof given));
    if (!by_file && given.l_type != F_RDLCK && given.l_type != F_WRLCK)
        return -EINVAL;
    struct lock lock = {0};
    TRY(parse_lock(file, &given, &lock));
    if (by_file && given.l_pid)
        return -EINVAL;
    lock_test(task->kernel->fs, file, by_file ? &file->locks : fdtable_locks(task->files), &lock);
    given.l_type = (short)lock.type;
    if (lock.type != F_UNLCK) {
        given.l_whence = SEEK_SET;
        given.l_start = (off_t)lock.start;
        given.l_len = lock.end == LOCK_NO_END ? 0 : (off_t)(lock.end - lock.start);
        given.l_pid = lock.pid;
    }
    return copy_out(&task->caller, address, &given, sizeof given);
}

long control_lock(struct task *task, struct file *file, int fd, int command, guest_addr address)
{
    bool by_file = command == F_OFD_GETLK || command == F_OFD_SETLK || command == F_OFD_SETLKW;
    if (command == F_GETLK || command == F_OFD_GETLK)
        return test_lock(task, file, by_file, address);

    struct flock given;
    TRY(copy_in(&task->caller, &given, address, sizeof given));
    struct lock lock = {.pid = by_file ? LOCK_NO_PID : task->caller.pid};
    TRY(parse_lock(file, &given, &lock));
    if ((lock.type == F_RDLCK && !file_readable(file)) || (lock.type == F_WRLCK && !file_writable(file)))
        return -EBADF;
    struct caller *waiter = command == F_SETLKW || command == F_OFD_SETLKW ? &task->caller : NULL;
    if (by_file)
        return given.l_pid ? -EINVAL : lock_set(task->kernel->fs, file, &file->locks, lock, waiter);
    TRY(lock_set(task->kernel->fs, file, fdtable_locks(task->files), lock, waiter));

    /* If another thread closed the descriptor meanwhile, no close is left to drop the lock. */
    AUTO_FILE current = fd_get(task->files, fd);
    if (current == file)
        return 0;
    lock_owner_leave(fdtable_locks(task->files), file);
    return -EBADF;
}

long sys_flock(struct task *task, int fd, int operation)
{
    /* Linux has dropped mandatory locks, and ignores a request for one. */
    if (operation & LOCK_MAND)
        return 0;
    int kind = operation & ~LOCK_NB;
    if (kind != LOCK_SH && kind != LOCK_EX && kind != LOCK_UN)
        return -EINVAL;
    AUTO_FILE file = call_file(task, fd);
    if (!file || (kind != LOCK_UN && !file_readable(file) && !file_writable(file)))
        return -EBADF;
    int type = kind == LOCK_SH ? F_RDLCK : kind == LOCK_EX ? F_WRLCK : F_UNLCK;
    return lock_set_whole(task->kernel->fs, file, type, operation & LOCK_NB ? NULL : &task->caller);
}
