#include "fs/tree/inode.h"

#include "fs/tree/dentry.h"
#include "fs/xattr.h"

#include <linux/magic.h>
#include <sys/sysmacros.h>

enum { SECONDS_PER_DAY = 24 * 60 * 60 };

static struct timespec now(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_REALTIME, &time);
    return time;
}

void *inode_create(struct fs *fs, size_t size, const struct inode_ops *ops, mode_t mode)
{
    struct inode *inode = ledger_alloc(fs->ledger, size);
    if (!inode)
        return NULL;
    *inode = (struct inode){.refs = REFCOUNT_ONE,
                            .fs = fs,
                            .ops = ops,
                            .number = fs_next_inode_number(fs),
                            .mode = mode,
                            .magic = TMPFS_MAGIC};
    inode->accessed = inode->modified = inode->changed = inode->born = now();
    return inode;
}

void inode_put(struct inode *inode)
{
    if (!inode || !refcount_put(&inode->refs))
        return;
    if (inode->ops->release)
        inode->ops->release(inode);
    xattr_release_all(inode);
    ledger_free(inode->fs->ledger, inode);
}

void inode_set_owner(struct inode *inode, const struct inode *folder, const struct caller *caller)
{
    inode->uid = caller->uid;
    inode->gid = caller->gid;
    inode->over_host = folder && folder->over_host;
    if (!folder || !(folder->mode & S_ISGID))
        return;
    inode->gid = folder->gid;
    if (S_ISDIR(inode->mode))
        inode->mode |= S_ISGID;
}

bool inode_owned_by(const struct inode *inode, const struct caller *caller)
{
    return caller->uid == 0 || caller->uid == inode->uid;
}

int inode_permit(const struct inode *inode, const struct caller *caller, int mode)
{
    unsigned granted = inode->mode;
    if (caller->uid == 0)
        granted = R_OK | W_OK | (S_ISDIR(inode->mode) || inode->mode & 0111 ? X_OK : 0);
    else if (caller->uid == inode->uid)
        granted >>= 6;
    else if (caller->gid == inode->gid)
        granted >>= 3;
    return (unsigned)mode & ~granted & (R_OK | W_OK | X_OK) ? -EACCES : 0;
}

bool time_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* As under the relatime mount option. */
void inode_mark_accessed(struct inode *inode)
{
    if (inode->fixed)
        return;
    struct timespec time = now();
    if (time_later(inode->accessed, inode->modified) && time_later(inode->accessed, inode->changed) &&
        inode->accessed.tv_sec > time.tv_sec - SECONDS_PER_DAY)
        return;
    inode->accessed = time;
    inode->fs->version += inode->quoted;
}

void inode_mark_modified(struct inode *inode)
{
    inode_mark_changed(inode);
    inode->modified = inode->changed;
}

void inode_mark_changed(struct inode *inode)
{
    inode->changed = now();
    inode->altered = true;
    inode->fs->version++;
    inode->fs->host_changes += inode->over_host;
}

void inode_drop_privileges(struct inode *inode)
{
    inode->mode &= ~(mode_t)(S_ISUID | (inode->mode & S_IXGRP ? S_ISGID : 0));
}

static dev_t device_of(const struct inode *inode)
{
    return makedev(0, inode->magic == TMPFS_MAGIC ? 32 : inode->magic == PROC_SUPER_MAGIC ? 33 : 34);
}

int inode_stat(struct inode *inode, struct stat *stat)
{
    *stat = (struct stat){.st_dev = device_of(inode),
                          .st_ino = inode->number,
                          .st_nlink = inode->links,
                          .st_mode = inode->mode,
                          .st_uid = inode->uid,
                          .st_gid = inode->gid,
                          .st_blksize = PAGE_BYTES,
                          .st_atim = inode->accessed,
                          .st_mtim = inode->modified,
                          .st_ctim = inode->changed};
    return inode->ops->stat ? inode->ops->stat(inode, stat) : 0;
}

int tree_file_stat(struct file *file, struct stat *stat)
{
    return inode_stat(file->dentry->inode, stat);
}

void tree_file_release(struct file *file)
{
    ledger_free(file->dentry->fs->ledger, file);
}

void *tree_file_create(struct dentry *dentry, size_t size, const struct file_ops *ops, int flags)
{
    struct file *file = ledger_alloc(dentry->fs->ledger, size);
    if (!file)
        return NULL;
    file_init(file, ops, flags);
    file->dentry = dentry_get(dentry);
    return file;
}
