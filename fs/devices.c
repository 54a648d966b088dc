#include "fs/devices.h"

#include "base/scope.h"
#include "fs/terminal/devices.h"
#include "fs/tree/names.h"
#include "fs/tree/record.h"

#include <string.h>
#include <sys/random.h>
#include <sys/sysmacros.h>

enum { MEMORY_MAJOR = 1, TERMINAL_MAJOR = 5 };

struct device {
    const char *name;
    unsigned major, minor;
    const struct file_ops *ops; /* NULL if it has an `open` of its own */
    int (*open)(struct dentry *dentry, struct caller *caller, int flags, struct file **file);
};

struct device_node {
    struct inode inode;
    const struct device *device;
};

static long read_nothing(struct file *file, struct io *io, int64_t *position)
{
    return 0;
}

/* Repeats a step until the buffer is used up, and lets other tasks run in between. */
static long until_done(long (*step)(struct fs *fs, struct io *io), struct file *file, struct io *io)
{
    long done = 0;
    while (io->remaining) {
        long moved = step(file->dentry->fs, io);
        if (moved < 0)
            return done ? done : moved;
        done += moved;
        if (io->remaining && io->caller && caller_yield(io->caller))
            break;
    }
    return done;
}

static long give_zeros(struct fs *fs, struct io *io)
{
    return io_give_zeros(io, BOUNCE_BYTES);
}

static long give_random(struct fs *fs, struct io *io)
{
    long size =
        TRY(host_result(TEMP_FAILURE_RETRY(getrandom(fs->bounce, MIN(io->remaining, BOUNCE_BYTES), 0))));
    return io_give(io, fs->bounce, (size_t)size);
}

static long take_and_drop(struct fs *fs, struct io *io)
{
    return io_take(io, fs->bounce, BOUNCE_BYTES);
}

static long read_zeros(struct file *file, struct io *io, int64_t *position)
{
    return until_done(give_zeros, file, io);
}

static long read_random(struct file *file, struct io *io, int64_t *position)
{
    return until_done(give_random, file, io);
}

/* The guest has no say in the host's entropy. */
static long write_random(struct file *file, struct io *io, int64_t *position)
{
    return until_done(take_and_drop, file, io);
}

static long write_nowhere(struct file *file, struct io *io, int64_t *position)
{
    size_t size = io->remaining;
    io_skip(io, size);
    return (long)size;
}

static long write_full(struct file *file, struct io *io, int64_t *position)
{
    return -ENOSPC;
}

static long seek_nowhere(struct file *file, int64_t offset, int whence)
{
    return 0;
}

static int map_zeros(struct file *file, bool shared, bool writable, struct backing *backing)
{
    *backing = (struct backing){.fd = -1, .anonymous = true, .may_write = file_writable(file)};
    return 0;
}

static void unmap_zeros(struct file *file, const struct backing *backing)
{
}

#define DEVICE_OPS(...)                                                                            \
    .ops = &(const struct file_ops)                                                                \
    {                                                                                              \
        .kind = &open_device_kind, .seekable = true, .seek = seek_nowhere, .stat = tree_file_stat, \
        .release = tree_file_release, __VA_ARGS__                                                  \
    }

static const struct device devices[] = {
    {"null", MEMORY_MAJOR, 3, DEVICE_OPS(.read = read_nothing, .write = write_nowhere)},
    {"zero", MEMORY_MAJOR, 5,
     DEVICE_OPS(.read = read_zeros, .write = write_nowhere, .map = map_zeros, .unmap = unmap_zeros)},
    {"full", MEMORY_MAJOR, 7, DEVICE_OPS(.read = read_zeros, .write = write_full)},
    {"random", MEMORY_MAJOR, 8, DEVICE_OPS(.read = read_random, .write = write_random)},
    {"urandom", MEMORY_MAJOR, 9, DEVICE_OPS(.read = read_random, .write = write_random)},
    {"tty", TERMINAL_MAJOR, 0, .open = terminal_open_controlling},
    {"ptmx", TERMINAL_MAJOR, 2, .open = terminal_open_master},
};

static const struct device *device_of(struct inode *inode)
{
    return CONTAINER_OF(inode, struct device_node, inode)->device;
}

static int open_device(struct dentry *dentry, struct caller *caller, int flags, struct file **file)
{
    const struct file_ops *ops = device_of(dentry->inode)->ops;
    if (!ops)
        return device_of(dentry->inode)->open(dentry, caller, flags, file);
    *file = tree_file_create(dentry, sizeof **file, ops, flags);
    return *file ? 0 : -ENOMEM;
}

static int stat_device(struct inode *inode, struct stat *stat)
{
    stat->st_rdev = makedev(device_of(inode)->major, device_of(inode)->minor);
    return 0;
}

static const struct inode_ops node_ops = {.open = open_device, .stat = stat_device};

int fs_create_device(const struct path_request *request, const char *name)
{
    for (const struct device *device = devices; device < devices + COUNT_OF(devices); device++) {
        if (strcmp(device->name, name) != 0)
            continue;
        struct device_node *node =
            inode_create(request->context->fs, sizeof *node, &node_ops, S_IFCHR | DEFFILEMODE);
        if (!node)
            return -ENOSPC;
        node->device = device;
        return names_create(request, &node->inode);
    }
    return -ENODEV;
}

static void *restore_open_device(struct restorer *restorer)
{
    struct dentry *dentry = restore_dentry(restorer);
    restore_require(restorer, dentry->inode->ops == &node_ops && device_of(dentry->inode)->ops);
    return restore_by_opening(restorer, dentry);
}

const struct object_kind open_device_kind = {
    .tag = "odev", .family = &file_family, .save = save_tree_file, .restore = restore_open_device};
