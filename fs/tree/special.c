#include "fs/tree/special.h"

#include "fs/pipe.h"
#include "fs/tree/record.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>

/* tmpfs keeps a shorter target in the inode, and a longer one in a page. */
enum { SHORT_TARGET_BYTES = 128 };

struct symlink {
    struct inode inode;
    char target[];
};

static int stat_symlink(struct inode *inode, struct stat *stat)
{
    stat->st_size = (off_t)strlen(symlink_target(inode));
    stat->st_blocks = stat->st_size < SHORT_TARGET_BYTES ? 0 : PAGE_BYTES / S_BLKSIZE;
    return 0;
}

static const struct inode_ops symlink_ops = {.kind = &symlink_kind, .stat = stat_symlink};

struct inode *symlink_create(struct fs *fs, struct name target)
{
    struct symlink *link =
        inode_create(fs, sizeof *link + target.length + 1, &symlink_ops, S_IFLNK | ACCESSPERMS);
    if (!link)
        return NULL;
    memcpy(link->target, target.text, target.length);
    return &link->inode;
}

const char *symlink_target(const struct inode *inode)
{
    return inode->ops == &symlink_ops ? CONTAINER_OF(inode, struct symlink, inode)->target : NULL;
}

struct fifo_node {
    struct inode inode;
    struct fifo fifo;
};

static int open_fifo(struct dentry *dentry, struct caller *caller, int flags, struct file **file)
{
    struct fifo_node *node = CONTAINER_OF(dentry->inode, struct fifo_node, inode);
    return pipe_open_fifo(dentry->fs->ledger, &node->fifo, caller, flags, file);
}

struct inode *fifo_create(struct fs *fs, mode_t permissions)
{
    static const struct inode_ops ops = {.kind = &node_kind, .open = open_fifo};
    struct fifo_node *node = inode_create(fs, sizeof *node, &ops, S_IFIFO | permissions);
    if (!node)
        return NULL;
    node->fifo.stat = tree_file_stat;
    return &node->inode;
}

struct fifo *fifo_of(struct inode *inode)
{
    return inode->ops->open == open_fifo ? &CONTAINER_OF(inode, struct fifo_node, inode)->fifo : NULL;
}

struct inode *socket_node_create(struct fs *fs, mode_t permissions)
{
    static const struct inode_ops ops = {.kind = &node_kind};
    return inode_create(fs, sizeof(struct inode), &ops, S_IFSOCK | permissions);
}

struct stand_in {
    struct inode inode;
    struct file *file;
};

struct file *stand_in_original(struct inode *inode)
{
    return CONTAINER_OF(inode, struct stand_in, inode)->file;
}

/* A pipe gets a new end. A stream to the outside has just the one, which is shared. */
static int reopen(struct dentry *dentry, struct caller *caller, int flags, struct file **file)
{
    struct file *original = stand_in_original(dentry->inode);
    if (file_is_pipe(original))
        return pipe_reopen(original, flags, file);
    if (!S_ISFIFO(dentry->inode->mode) && !S_ISCHR(dentry->inode->mode) && !S_ISREG(dentry->inode->mode))
        return -ENXIO;
    int wanted = flags & O_ACCMODE;
    if ((wanted == O_RDONLY && !file_readable(original)) || (wanted == O_WRONLY && !file_writable(original)))
        return -EACCES;
    *file = file_get(original);
    return 0;
}

static int stat_original(struct inode *inode, struct stat *stat)
{
    return file_stat(stand_in_original(inode), stat);
}

static void release_original(struct inode *inode)
{
    file_put(stand_in_original(inode));
}

int dentry_of_file(struct fs *fs, struct file *file, struct dentry **dentry)
{
    static const struct inode_ops ops = {
        .dentry_kind = &stand_in_kind, .open = reopen, .stat = stat_original, .release = release_original};
    if (file->dentry) {
        *dentry = dentry_get(file->dentry);
        return 0;
    }
    struct stat stat;
    char name[2 * NAME_MAX];
    TRY(file_stat(file, &stat));
    long length = TRY(file_name(file, name, sizeof name));

    struct stand_in *stand_in = inode_create(fs, sizeof *stand_in, &ops, stat.st_mode);
    if (!stand_in)
        return -ENOMEM;
    AUTO_INODE inode = &stand_in->inode;
    /* A name for a pipe must not count as its reader or writer. */
    if (file_is_pipe(file))
        TRY(pipe_reopen(file, O_PATH, &stand_in->file));
    else
        stand_in->file = file_get(file);
    inode->uid = stat.st_uid;
    inode->gid = stat.st_gid;
    inode->magic = S_ISFIFO(stat.st_mode)   ? PIPEFS_MAGIC
                   : S_ISSOCK(stat.st_mode) ? SOCKFS_MAGIC
                                            : ANON_INODE_FS_MAGIC;
    inode->fixed = inode->stands_in = true;
    *dentry = dentry_create(fs, NULL, (struct name){name, (size_t)length}, inode);
    return *dentry ? 0 : -ENOMEM;
}

int path_file_create(struct dentry *dentry, int flags, struct file **file)
{
    static const struct file_ops ops = {
        .kind = &open_path_kind, .stat = tree_file_stat, .release = tree_file_release};
    *file = tree_file_create(dentry, sizeof **file, &ops, flags);
    return *file ? 0 : -ENOMEM;
}
