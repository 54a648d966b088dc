/* read, write and their relatives. */
#include "fs/pipe.h"
#include "sentry/syscalls/syscalls.h"

#include <fcntl.h>
#include <sys/uio.h>

#ifndef RWF_NOAPPEND
#define RWF_NOAPPEND 0x20
#endif

enum direction { READING, WRITING };

static int check_access(const struct file *file, enum direction direction, const int64_t *position)
{
    if (position && *position < 0)
        return -EINVAL;
    if (!file)
        return -EBADF;
    if (position && !file->ops->seekable)
        return -ESPIPE;
    return (direction == READING ? file_readable(file) : file_writable(file)) ? 0 : -EBADF;
}

static long move(struct task *task, struct file *file, enum direction direction, struct io *io,
                 int64_t *position)
{
    io_begin(io);
    long moved = io_end(io, (direction == READING ? file_read : file_write)(file, io, position));
    return (direction == READING ? traffic_count_read : traffic_count_write)(&task->traffic, moved);
}

static long move_buffer(struct task *task, enum direction direction, int fd, guest_addr buffer, size_t size,
                        int64_t *position)
{
    AUTO_FILE file = call_file(task, fd);
    TRY(check_access(file, direction, position));
    TRY(io_check_range(buffer, size));
    struct io io = io_guest(&task->caller, buffer, size);
    return move(task, file, direction, &io, position);
}

static long append(struct file *file, struct io *io, int64_t *position)
{
    struct stat stat;
    TRY(file_stat(file, &stat));
    if (!S_ISREG(stat.st_mode))
        return file_write(file, io, position);
    int64_t end = stat.st_size;
    long written = TRY(file_write(file, io, &end));
    if (!position)
        file->position = end;
    return written;
}

/* Files are in memory, so the flags that ask for durability or priority have nothing left to do. */
static long move_vector(struct task *task, enum direction direction, int fd, guest_addr vector, size_t count,
                        int64_t *position, int flags)
{
    AUTO_FILE file = call_file(task, fd);
    TRY(check_access(file, direction, position));
    UNZEROED struct io_segment segments[IO_MAX_SEGMENTS];
    TRY(io_import_segments(&task->caller, segments, vector, (unsigned)count));
    struct io io = io_vector(&task->caller, segments, (unsigned)count);
    if (!io.remaining)
        return 0;
    if (flags & ~(RWF_HIPRI | RWF_DSYNC | RWF_SYNC | RWF_NOWAIT | RWF_APPEND))
        return flags & RWF_NOAPPEND ? syscall_unsupported(task, -EOPNOTSUPP) : -EOPNOTSUPP;
    io.nonblocking = flags & RWF_NOWAIT;
    if (direction == WRITING && flags & RWF_APPEND && file->ops->seekable)
        return traffic_count_write(&task->traffic, append(file, &io, position));
    return move(task, file, direction, &io, position);
}

long sys_read(struct task *task, int fd, guest_addr buffer, size_t size)
{
    return read_ahead_note(task, fd, move_buffer(task, READING, fd, buffer, size, NULL));
}

long sys_write(struct task *task, int fd, guest_addr buffer, size_t size)
{
    return move_buffer(task, WRITING, fd, buffer, size, NULL);
}

long sys_pread64(struct task *task, int fd, guest_addr buffer, size_t size, long offset)
{
    return move_buffer(task, READING, fd, buffer, size, &offset);
}

long sys_pwrite64(struct task *task, int fd, guest_addr buffer, size_t size, long offset)
{
    return move_buffer(task, WRITING, fd, buffer, size, &offset);
}

long sys_readv(struct task *task, int fd, guest_addr vector, size_t count)
{
    return move_vector(task, READING, fd, vector, count, NULL, 0);
}

long sys_writev(struct task *task, int fd, guest_addr vector, size_t count)
{
    return move_vector(task, WRITING, fd, vector, count, NULL, 0);
}

long sys_preadv(struct task *task, int fd, guest_addr vector, size_t count, long offset)
{
    return move_vector(task, READING, fd, vector, count, &offset, 0);
}

long sys_pwritev(struct task *task, int fd, guest_addr vector, size_t count, long offset)
{
    return move_vector(task, WRITING, fd, vector, count, &offset, 0);
}

/* `high` is the offset's upper half on 32-bit machines. */
long sys_preadv2(struct task *task, int fd, guest_addr vector, size_t count, long offset, uint64_t high,
                 int flags)
{
    return move_vector(task, READING, fd, vector, count, offset == -1 ? NULL : &offset, flags);
}

long sys_pwritev2(struct task *task, int fd, guest_addr vector, size_t count, long offset, uint64_t high,
                  int flags)
{
    return move_vector(task, WRITING, fd, vector, count, offset == -1 ? NULL : &offset, flags);
}

/* The pages are copied, which Linux is free to do too. Only the wait for the first byte blocks. */
long sys_vmsplice(struct task *task, int fd, guest_addr vector, size_t count, int flags)
{
    if (flags & ~(SPLICE_F_MOVE | SPLICE_F_NONBLOCK | SPLICE_F_MORE | SPLICE_F_GIFT))
        return -EINVAL;
    AUTO_FILE file = call_file(task, fd);
    if (!file || !file_is_pipe(file))
        return -EBADF;
    bool writing = file_writable(file);
    for (;;) {
        long moved = move_vector(task, writing ? WRITING : READING, fd, vector, count, NULL, RWF_NOWAIT);
        if (moved != -EAGAIN || flags & SPLICE_F_NONBLOCK)
            return moved;
        TRY(wait_queue_block(file->queue, &task->caller, ALL_EVENTS, NEVER));
    }
}

long sys_lseek(struct task *task, int fd, long offset, int whence)
{
    AUTO_FILE file = fd_get(task->files, fd);
    return file ? file_seek(file, offset, whence) : -EBADF;
}
