#include "fs/file.h"

#include "fs/fs.h"
#include "fs/notify/notify.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

void file_init(struct file *file, const struct file_ops *ops, int flags)
{
    *file = (struct file){.refs = REFCOUNT_ONE, .ops = ops, .flags = flags};
}

struct file *file_get(struct file *file)
{
    refcount_get(&file->refs);
    return file;
}

void file_put(struct file *file)
{
    if (!file || !refcount_put(&file->refs))
        return;
    LIST_FOR_EACH(watcher, &file->watchers, struct file_watcher, link) {
        list_remove(&watcher->link);
        watcher->closed(watcher);
    }
    notify_file(file, file_writable(file) ? IN_CLOSE_WRITE : IN_CLOSE_NOWRITE);
    lock_owner_release(&file->locks);
    struct dentry *dentry = file->dentry;
    file->ops->release(file);
    if (dentry)
        dentry_put(dentry);
}

static bool opened_for(const struct file *file, int mode)
{
    int access = file->flags & O_ACCMODE;
    return !(file->flags & O_PATH) && (access == mode || access == O_RDWR);
}

bool file_readable(const struct file *file)
{
    return opened_for(file, O_RDONLY);
}

bool file_writable(const struct file *file)
{
    return opened_for(file, O_WRONLY);
}

static int prepare_transfer(const struct file *file, struct io *io, int64_t position)
{
    if (file->ops->seekable && (position < 0 || io->remaining > (uint64_t)(INT64_MAX - position)))
        return -EINVAL;
    if (file->flags & O_NONBLOCK)
        io->nonblocking = true;
    return 0;
}

static long announce_transfer(struct file *file, long moved, uint32_t event)
{
    if (moved > 0)
        notify_file(file, event);
    return moved;
}

long file_read(struct file *file, struct io *io, int64_t *position)
{
    if (position && !file->ops->seekable)
        return -ESPIPE;
    if (!file_readable(file))
        return -EBADF;
    if (!file->ops->read)
        return file->ops->list ? -EISDIR : -EINVAL;
    position = position ? position : &file->position;
    TRY(prepare_transfer(file, io, *position));
    return announce_transfer(file, file->ops->read(file, io, position), IN_ACCESS);
}

long file_write(struct file *file, struct io *io, int64_t *position)
{
    if (position && !file->ops->seekable)
        return -ESPIPE;
    if (!file_writable(file))
        return -EBADF;
    if (!file->ops->write)
        return -EINVAL;
    position = position ? position : &file->position;
    TRY(prepare_transfer(file, io, *position));
    return announce_transfer(file, file->ops->write(file, io, position), IN_MODIFY);
}

long file_seek(struct file *file, int64_t offset, int whence)
{
    if ((unsigned)whence > SEEK_HOLE)
        return -EINVAL;
    return file->ops->seek ? file->ops->seek(file, offset, whence) : -ESPIPE;
}

long file_seek_within(struct file *file, int64_t offset, int whence, int64_t size)
{
    if ((whence == SEEK_DATA || whence == SEEK_HOLE) && (offset < 0 || offset >= size))
        return -ENXIO;
    int64_t base = whence == SEEK_CUR ? file->position : whence == SEEK_END ? size : 0;
    int64_t target;
    if (__builtin_add_overflow(base, whence == SEEK_HOLE ? size : offset, &target) || target < 0)
        return -EINVAL;
    file->position = target;
    return target;
}

int file_stat(struct file *file, struct stat *stat)
{
    memset(stat, 0, sizeof *stat);
    return file->ops->stat(file, stat);
}

unsigned file_poll(struct file *file)
{
    return file->ops->poll ? file->ops->poll(file) : POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM;
}

unsigned file_poll_for(struct file *file, unsigned wanted)
{
    if (wanted & (POLLIN | POLLRDNORM) && file->ops->want_input)
        file->ops->want_input(file);
    return file_poll(file) & wanted;
}

int file_wait(struct file *file, const struct io *io, unsigned events)
{
    return io->nonblocking || !file->queue ? -EAGAIN
                                           : wait_queue_block(file->queue, io->caller, events, NEVER);
}

mode_t file_type(struct file *file)
{
    struct stat stat;
    return file_stat(file, &stat) < 0 ? 0 : stat.st_mode & S_IFMT;
}

long file_name(struct file *file, char *text, size_t capacity)
{
    if (file->dentry)
        return dentry_path(file->dentry, text, capacity);
    char description[2 * NAME_MAX] = "anon_inode:[file]";
    if (file->ops->describe)
        file->ops->describe(file, description, sizeof description);
    size_t length = strlen(description);
    if (length >= capacity)
        return -ENAMETOOLONG;
    memcpy(text, description, length + 1);
    return (long)length;
}
