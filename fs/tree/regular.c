#include "fs/tree/regular.h"

#include "fs/host/file.h"
#include "fs/host/layer.h"
#include "fs/notify/notify.h"
#include "fs/tree/record.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

int regular_make_writable(struct regular *regular)
{
    struct content *content = &regular->content;
    if (content->ops->write)
        return 0;
    if (content->ops == &host_content_ops)
        TRY(host_content_open(content));
    return content_move(content, heap_content(content->fs), content->size);
}

/* Gives IN_ATTRIB if that changed the mode, and else 0. */
static uint32_t mark_written(struct inode *inode, const struct caller *caller)
{
    mode_t mode = inode->mode;
    inode_mark_modified(inode);
    if (caller && caller->uid)
        inode_drop_privileges(inode);
    return mode == inode->mode ? 0 : IN_ATTRIB;
}

void regular_mark_written(struct file *file, const struct caller *caller)
{
    if (mark_written(file->dentry->inode, caller))
        notify_dentry(file->dentry, IN_ATTRIB);
}

bool regular_write_sealed(const struct regular *regular)
{
    return regular->seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE);
}

static int exceed_size_limit(struct caller *caller)
{
    caller_signal(caller, SIGXFSZ);
    return -EFBIG;
}

int regular_permit_growth(const struct regular *regular, struct caller *caller, uint64_t size)
{
    if (size <= regular->content.size)
        return 0;
    if (size > caller->file_size_limit)
        return exceed_size_limit(caller);
    return regular->seals & F_SEAL_GROW ? -EPERM : 0;
}

int regular_truncate(struct dentry *dentry, struct caller *caller, uint64_t size)
{
    struct regular *regular = regular_of(dentry->inode);
    struct content *content = &regular->content;
    if (regular->runners)
        return -ETXTBSY;
    TRY(regular_permit_growth(regular, caller, size));
    if (size < content->size && regular->seals & F_SEAL_SHRINK)
        return -EPERM;
    if (!content->ops->resize)
        TRY(content_move(content, heap_content(content->fs), size));
    else
        TRY(content->ops->resize(content, size));
    notify_dentry(dentry, IN_MODIFY | mark_written(dentry->inode, caller));
    return 0;
}

/* Moves one piece of a read or a write, at most BOUNCE_BYTES. */
typedef long piece_mover(struct file *file, struct io *io, int64_t *position);

/* Other tasks may run between pieces, so each piece checks afresh. */
static long in_pieces(piece_mover *move, struct file *file, struct io *io, int64_t *position)
{
    long done = 0;
    for (;;) {
        long moved = move(file, io, position);
        if (moved < 0)
            return done ? done : moved;
        done += moved;
        if (moved < BOUNCE_BYTES || !io->remaining || (io->caller && caller_yield(io->caller)))
            return done;
    }
}

static long read_piece(struct file *file, struct io *io, int64_t *position)
{
    struct content *content = &regular_of_file(file)->content;
    uint64_t offset = (uint64_t)*position;
    if (offset >= content->size || !io->remaining)
        return 0;
    size_t size = MIN(MIN(io->remaining, BOUNCE_BYTES), content->size - offset);
    long got = TRY(content->ops->read(content, content->fs->bounce, size, offset));
    long given = TRY(io_give(io, content->fs->bounce, (size_t)got));
    *position += given;
    return given;
}

static long read_file(struct file *file, struct io *io, int64_t *position)
{
    if (!(file->flags & O_NOATIME))
        inode_mark_accessed(file->dentry->inode);
    return in_pieces(read_piece, file, io, position);
}

bool fs_file_is_plain(struct file *file)
{
    if (file->ops != &regular_file_ops || !file_readable(file) || file_writable(file))
        return false;
    const struct inode *inode = file->dentry->inode;
    return !regular_of_file(file)->mappings && (inode->fixed || !inode->quoted) &&
           !inode->fs->inotify_count && !inode->fs->locked_files.count;
}

static size_t peek(struct file *file, void *to, size_t capacity)
{
    struct content *content = &regular_of_file(file)->content;
    uint64_t offset = (uint64_t)file->position;
    if (!fs_file_is_plain(file) || offset >= content->size)
        return 0;
    long got = content->ops->read(content, to, MIN(capacity, content->size - offset), offset);
    return (size_t)MAX(got, 0);
}

static void consume(struct file *file, size_t size)
{
    file->position += (int64_t)size;
    if (!(file->flags & O_NOATIME))
        inode_mark_accessed(file->dentry->inode);
}

static uint64_t size_limit(const struct io *io)
{
    return io->caller ? MIN(io->caller->file_size_limit, INT64_MAX) : INT64_MAX;
}

static long write_piece(struct file *file, struct io *io, int64_t *position)
{
    struct regular *regular = regular_of_file(file);
    struct content *content = &regular->content;
    uint64_t offset = file->flags & O_APPEND ? content->size : (uint64_t)*position;
    if (offset >= size_limit(io))
        return -EFBIG;
    size_t size = MIN(MIN(io->remaining, BOUNCE_BYTES), size_limit(io) - offset);
    if (regular_write_sealed(regular) || (regular->seals & F_SEAL_GROW && offset + size > content->size))
        return -EPERM;

    /* Only what was stored is taken from the buffer. */
    struct io ahead = *io;
    long taken = TRY(io_take(&ahead, content->fs->bounce, size));
    long written = TRY(content->ops->write(content, content->fs->bounce, (size_t)taken, offset));
    io_skip(io, (size_t)written);
    *position = (int64_t)offset + written;
    regular_mark_written(file, io->caller);
    return written;
}

static long write_file(struct file *file, struct io *io, int64_t *position)
{
    if (!io->remaining)
        return 0;
    TRY(regular_make_writable(regular_of_file(file)));
    long result = in_pieces(write_piece, file, io, position);
    return result == -EFBIG && size_limit(io) < INT64_MAX ? exceed_size_limit(io->caller) : result;
}

static long seek_file(struct file *file, int64_t offset, int whence)
{
    struct content *content = &regular_of_file(file)->content;
    if ((whence == SEEK_DATA || whence == SEEK_HOLE) && (uint64_t)offset < content->size)
        return file->position = TRY(content->ops->seek(content, (uint64_t)offset, whence));
    return file_seek_within(file, offset, whence, (int64_t)content->size);
}

static void release_file(struct file *file)
{
    uint64_t *count = CONTAINER_OF(file, struct open_regular, file)->count;
    if (count)
        --*count;
    if (regular_of_file(file)->host)
        host_file_drop_user(regular_of_file(file)->host);
    tree_file_release(file);
}

const struct file_ops regular_file_ops = {.kind = &open_regular_kind,
                                          .seekable = true,
                                          .read = read_file,
                                          .write = write_file,
                                          .seek = seek_file,
                                          .stat = tree_file_stat,
                                          .peek = peek,
                                          .consume = consume,
                                          .seals = regular_seals,
                                          .map = regular_map,
                                          .unmap = regular_unmap,
                                          .release = release_file};

struct file *regular_open_counted(struct dentry *dentry, int flags, uint64_t *count)
{
    struct open_regular *open = tree_file_create(dentry, sizeof *open, &regular_file_ops, flags);
    if (!open)
        return NULL;
    open->count = count;
    if (count)
        ++*count;
    if (regular_of(dentry->inode)->host)
        host_file_add_user(regular_of(dentry->inode)->host);
    return &open->file;
}

static int open_counted(struct dentry *dentry, int flags, uint64_t *count, struct file **file)
{
    struct content *content = &regular_of(dentry->inode)->content;
    if (content->ops == &host_content_ops && (flags & O_ACCMODE) != O_WRONLY) {
        if (content->host->fd < 0 && !dentry->deleted)
            host_open_ahead(dentry->parent);
        TRY(host_content_open(content));
    }
    *file = regular_open_counted(dentry, flags, count);
    return *file ? 0 : -ENOMEM;
}

/* A memfd is made open for writing, and can be run all the same. */
static int open_regular(struct dentry *dentry, struct caller *caller, int flags, struct file **file)
{
    struct regular *regular = regular_of(dentry->inode);
    bool writes = (flags & O_ACCMODE) != O_RDONLY;
    if (writes && regular->runners)
        return -ETXTBSY;
    return open_counted(dentry, flags, writes && !regular->is_memfd ? &regular->writers : NULL, file);
}

int regular_open_program(struct dentry *dentry, struct file **file)
{
    struct regular *regular = regular_of(dentry->inode);
    return regular->writers ? -ETXTBSY
                            : open_counted(dentry, O_RDONLY | OPEN_LARGEFILE, &regular->runners, file);
}

static int stat_regular(struct inode *inode, struct stat *stat)
{
    struct content *content = &regular_of(inode)->content;
    regular_notice_stores(regular_of(inode));
    stat->st_mtim = inode->modified;
    stat->st_ctim = inode->changed;
    stat->st_size = (off_t)content->size;
    stat->st_blocks = (blkcnt_t)(content->ops->footprint(content) / S_BLKSIZE);
    return 0;
}

static void release(struct inode *inode)
{
    struct regular *regular = regular_of(inode);
    regular_forget_memfd(regular);
    regular->content.ops->release(&regular->content);
    host_file_destroy(regular->host);
}

static const struct inode_ops regular_ops = {
    .kind = &regular_kind, .open = open_regular, .stat = stat_regular, .release = release};

struct inode *regular_create(struct fs *fs, mode_t permissions)
{
    struct regular *regular = inode_create(fs, sizeof *regular, &regular_ops, S_IFREG | permissions);
    if (!regular)
        return NULL;
    regular->content = heap_content(fs);
    regular->seals = F_SEAL_SEAL;
    return &regular->inode;
}

int regular_set_origin(struct regular *regular, const char *path, uint64_t size)
{
    regular->host = host_file_create(&regular->inode, path);
    if (!regular->host)
        return -ENOMEM;
    regular->content = host_content(regular->host, size);
    return 0;
}

struct regular *regular_of(struct inode *inode)
{
    return inode->ops == &regular_ops ? CONTAINER_OF(inode, struct regular, inode) : NULL;
}

int fs_truncate_file(struct file *file, struct caller *caller, uint64_t size)
{
    if (file->ops != &regular_file_ops || !file_writable(file))
        return -EINVAL;
    return regular_truncate(file->dentry, caller, size);
}
