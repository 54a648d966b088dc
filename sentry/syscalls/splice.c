/* Calls that move bytes between two descriptors. */
#include "fs/pipe.h"
#include "fs/transfer.h"
#include "sentry/syscalls/syscalls.h"

#include <fcntl.h>
#include <poll.h>

enum { SPLICE_FLAGS = SPLICE_F_MOVE | SPLICE_F_NONBLOCK | SPLICE_F_MORE | SPLICE_F_GIFT };

/* A position that the guest may keep in its own memory, in place of the file's. */
struct offset {
    guest_addr address;
    int64_t value;
};

static int offset_load(struct task *task, struct offset *offset, int64_t **position)
{
    *position = offset->address ? &offset->value : NULL;
    return offset->address ? copy_in(&task->caller, &offset->value, offset->address, sizeof offset->value)
                           : 0;
}

static int offset_store(struct task *task, const struct offset *offset)
{
    return offset->address ? copy_out(&task->caller, offset->address, &offset->value, sizeof offset->value)
                           : 0;
}

static long run_and_store(struct task *task, const struct transfer *transfer, size_t count,
                          const struct offset *from, const struct offset *to)
{
    long moved = TRY(transfer_run(transfer, count));
    TRY(offset_store(task, from));
    TRY(offset_store(task, to));
    return moved;
}

static bool same_inode(struct file *a, struct file *b)
{
    struct stat first, second;
    return !file_stat(a, &first) && !file_stat(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool range_valid(int64_t position, size_t count)
{
    return position >= 0 && count <= (uint64_t)(INT64_MAX - position);
}

static long count_copy(struct task *task, long result)
{
    return traffic_count_write(&task->traffic, traffic_count_read(&task->traffic, result));
}

long sys_sendfile(struct task *task, int sink_fd, int source_fd, guest_addr offset, size_t count)
{
    AUTO_FILE source = call_file(task, source_fd);
    AUTO_FILE sink = call_file(task, sink_fd);
    struct transfer transfer = {.caller = &task->caller, .source = source, .sink = sink};
    struct offset from = {.address = offset};
    TRY(offset_load(task, &from, &transfer.source_position));
    if (!source || !file_readable(source))
        return -EBADF;
    if (offset && !source->ops->seekable)
        return -ESPIPE;
    if (!range_valid(offset ? from.value : source->position, count))
        return -EINVAL;
    if (!sink || !file_writable(sink))
        return -EBADF;
    if (source->ops->list || file_is_pipe(source) || !file_type(source))
        return -EINVAL;
    if (!file_is_pipe(sink) && (!source->ops->seekable || sink->flags & O_APPEND || !file_type(sink)))
        return -EINVAL;
    return count_copy(task, run_and_store(task, &transfer, count, &from, &(struct offset){0}));
}

static int check_splice(const struct transfer *transfer)
{
    struct file *source = transfer->source, *sink = transfer->sink;
    if (!file_readable(source) || !file_writable(sink))
        return -EBADF;
    if (file_is_pipe(source) && file_is_pipe(sink))
        return source->queue == sink->queue ? -EINVAL : 0;
    if (!file_is_pipe(source) && !file_is_pipe(sink))
        return -EINVAL;
    bool from_pipe = file_is_pipe(source);
    struct file *other = from_pipe ? sink : source;
    const int64_t *position = from_pipe ? transfer->sink_position : transfer->source_position;
    if (position && (!other->ops->seekable || *position < 0))
        return -EINVAL;
    /* A pipe with no reader or no room is noticed before a source that cannot be spliced. */
    if (!from_pipe && other->ops->list && file_poll(sink) & POLLERR)
        return 0;
    if (!from_pipe && other->ops->list && sink->flags & O_NONBLOCK && !pipe_room(sink))
        return -EAGAIN;
    return other->ops->list || !file_type(other) || (from_pipe && sink->flags & O_APPEND) ? -EINVAL : 0;
}

long sys_splice(struct task *task, int source_fd, guest_addr source_offset, int sink_fd,
                guest_addr sink_offset, size_t count, int flags)
{
    if (!count)
        return 0;
    if (flags & ~SPLICE_FLAGS)
        return -EINVAL;
    AUTO_FILE source = call_file(task, source_fd);
    AUTO_FILE sink = call_file(task, sink_fd);
    if (!source || !sink)
        return -EBADF;
    if ((source_offset && file_is_pipe(source)) || (sink_offset && file_is_pipe(sink)))
        return -ESPIPE;

    struct transfer transfer = {.caller = &task->caller, .source = source, .sink = sink};
    struct offset from = {.address = source_offset}, to = {.address = sink_offset};
    TRY(offset_load(task, &to, &transfer.sink_position));
    TRY(offset_load(task, &from, &transfer.source_position));
    TRY(check_splice(&transfer));
    transfer.nonblocking = flags & SPLICE_F_NONBLOCK;
    return run_and_store(task, &transfer, count, &from, &to);
}

long sys_tee(struct task *task, int source_fd, int sink_fd, size_t count, int flags)
{
    if (flags & ~SPLICE_FLAGS)
        return -EINVAL;
    if (!count)
        return 0;
    AUTO_FILE source = call_file(task, source_fd);
    AUTO_FILE sink = call_file(task, sink_fd);
    if (!source || !sink)
        return -EBADF;
    struct transfer transfer = {.caller = &task->caller, .source = source, .sink = sink, .keep = true};
    TRY(check_splice(&transfer));
    if (!file_is_pipe(source) || !file_is_pipe(sink))
        return -EINVAL;
    transfer.nonblocking = flags & SPLICE_F_NONBLOCK;
    return transfer_run(&transfer, count);
}

/* How many of the `count` bytes there are to copy. */
static long measure_copy(const struct transfer *transfer, size_t count)
{
    struct file *source = transfer->source, *sink = transfer->sink;
    struct stat stat;
    TRY(file_stat(source, &stat));
    if (S_ISDIR(stat.st_mode) || file_type(sink) == S_IFDIR)
        return -EISDIR;
    if (!S_ISREG(stat.st_mode) || file_type(sink) != S_IFREG)
        return -EINVAL;
    if (!file_readable(source) || !file_writable(sink) || sink->flags & O_APPEND)
        return -EBADF;

    int64_t from = transfer->source_position ? *transfer->source_position : source->position;
    int64_t to = transfer->sink_position ? *transfer->sink_position : sink->position;
    if ((uint64_t)from + count < (uint64_t)from || (uint64_t)to + count < (uint64_t)to)
        return -EOVERFLOW;
    if (from < 0 || to < 0)
        return -EINVAL;
    long length = from < stat.st_size ? (long)MIN(count, (uint64_t)(stat.st_size - from)) : 0;
    return same_inode(source, sink) && MAX(from, to) - MIN(from, to) < length ? -EINVAL : length;
}

long sys_copy_file_range(struct task *task, int source_fd, guest_addr source_offset, int sink_fd,
                         guest_addr sink_offset, size_t count, int flags)
{
    AUTO_FILE source = call_file(task, source_fd);
    AUTO_FILE sink = call_file(task, sink_fd);
    if (!source || !sink)
        return -EBADF;
    struct transfer transfer = {.caller = &task->caller, .source = source, .sink = sink};
    struct offset from = {.address = source_offset}, to = {.address = sink_offset};
    TRY(offset_load(task, &from, &transfer.source_position));
    TRY(offset_load(task, &to, &transfer.sink_position));
    if (flags)
        return -EINVAL;
    long length = TRY(measure_copy(&transfer, count));
    /* Generated files have no size, and Linux sends their readers back to read(2) the same way. */
    if (!source->ops->map || !sink->ops->map)
        return -EXDEV;
    return count_copy(task, run_and_store(task, &transfer, (size_t)length, &from, &to));
}
