#include "fs/notify/notify.h"

#include "fs/notify/inotify.h"
#include "fs/notify/observer.h"

#include <fcntl.h>

static uint32_t with_kind(const struct inode *inode, uint32_t mask)
{
    return S_ISDIR(inode->mode) && !(mask & (IN_MOVE_SELF | IN_DELETE_SELF)) ? mask | IN_ISDIR : mask;
}

void notify_inode(struct inode *inode, uint32_t mask)
{
    inotify_deliver(inode, &(struct notice){.mask = with_kind(inode, mask)});
}

static void announce(struct dentry *dentry, uint32_t mask, bool unlinked, bool to_parent)
{
    struct notice notice = {with_kind(dentry->inode, mask), 0, {dentry->name, dentry->length}, unlinked};
    if (to_parent && dentry->parent)
        inotify_deliver(dentry->parent->inode, &notice);
    if (to_parent && dentry->parent && !dentry->deleted)
        observers_tell(dentry->parent, dentry->name, dentry->length, notice.mask);
    notice.name.length = 0;
    inotify_deliver(dentry->inode, &notice);
}

void notify_dentry(struct dentry *dentry, uint32_t mask)
{
    announce(dentry, mask, false, true);
}

void notify_file(struct file *file, uint32_t mask)
{
    struct dentry *dentry = file->dentry;
    if (!dentry || (!dentry->fs->inotify_count && list_empty(&dentry->fs->observers)) || file->flags & O_PATH)
        return;
    /* A folder's watcher is not told of traffic through a FIFO or a device. */
    bool stores_data = S_ISREG(dentry->inode->mode) || S_ISDIR(dentry->inode->mode);
    announce(dentry, mask, dentry->deleted, stores_data || !(mask & (IN_ACCESS | IN_MODIFY)));
}

void notify_name(struct dentry *folder, struct name name, const struct inode *inode, uint32_t mask,
                 uint32_t cookie)
{
    inotify_deliver(folder->inode, &(struct notice){with_kind(inode, mask), cookie, name, false});
    observers_tell(folder, name.text, name.length, with_kind(inode, mask));
}
