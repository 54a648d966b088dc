#include "fs/notify/notify.h"
#include "fs/tree/names.h"
#include "fs/tree/regular.h"
#include "fs/tree/special.h"

#include <fcntl.h>
#include <stdio.h>

/* glibc's O_TMPFILE includes O_DIRECTORY. */
#define TMPFILE_BIT (O_TMPFILE & ~O_DIRECTORY)

enum {
    PATH_FLAGS = O_PATH | O_DIRECTORY | O_NOFOLLOW,
    LASTING_FLAGS =
        O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC | O_ASYNC | O_DIRECT | O_NOFOLLOW | O_NOATIME | O_TMPFILE,
};

static int lasting_flags(int flags)
{
    return (flags & LASTING_FLAGS) | (flags & O_SYNC ? O_DSYNC : 0) | OPEN_LARGEFILE;
}

static int access_needed(int flags)
{
    int mode = flags & O_ACCMODE;
    return (mode != O_WRONLY ? R_OK : 0) | (mode != O_RDONLY || flags & O_TRUNC ? W_OK : 0);
}

int fs_check_open_flags(int flags)
{
    if (flags & O_PATH)
        return 0;
    if (flags & O_CREAT && flags & O_DIRECTORY)
        return -EINVAL;
    return flags & TMPFILE_BIT && (!(flags & O_DIRECTORY) || (flags & O_ACCMODE) == O_RDONLY) ? -EINVAL : 0;
}

static int open_dentry(struct dentry *dentry, struct caller *caller, int flags, struct file **file)
{
    struct inode *inode = dentry->inode;
    if (!inode->ops->open)
        return -ENXIO;
    TRY(inode->ops->open(dentry, caller, lasting_flags(flags) | (flags & O_NOCTTY), file));
    (*file)->flags &= ~O_NOCTTY;
    if (!(*file)->dentry && !inode->stands_in)
        (*file)->dentry = dentry_get(dentry);
    notify_file(*file, IN_OPEN);
    return 0;
}

static int open_existing(struct dentry *dentry, struct caller *caller, int flags, struct file **file)
{
    struct inode *inode = dentry->inode;
    if (flags & O_CREAT && flags & O_EXCL)
        return -EEXIST;
    if (S_ISLNK(inode->mode))
        return -ELOOP;
    if (S_ISDIR(inode->mode) && (flags & O_CREAT || access_needed(flags) & W_OK))
        return -EISDIR;
    TRY(inode_permit(inode, caller, access_needed(flags)));
    if (flags & O_NOATIME && !inode_owned_by(inode, caller))
        return -EPERM;
    if (flags & O_DIRECT && !regular_of(inode))
        return -EINVAL;

    AUTO_FILE opened = NULL;
    TRY(open_dentry(dentry, caller, flags, &opened));
    if (flags & O_TRUNC && regular_of(inode))
        TRY(regular_truncate(dentry, caller, 0));
    *file = TAKE(opened);
    return 0;
}

static int open_temporary(struct dentry *folder, struct caller *caller, int flags, mode_t mode,
                          struct file **file)
{
    TRY(inode_permit(folder->inode, caller, W_OK | X_OK));
    if (folder->inode->magic != folder->fs->root->inode->magic)
        return -EOPNOTSUPP;
    AUTO_INODE inode = regular_create(folder->fs, mode);
    if (!inode)
        return -ENOSPC;
    inode_set_owner(inode, folder->inode, caller);
    inode->linkable = !(flags & O_EXCL);

    char name[24];
    int length = snprintf(name, sizeof name, "#%lu", inode->number);
    AUTO_DENTRY dentry = dentry_create(folder->fs, folder, (struct name){name, (size_t)length}, inode);
    if (!dentry)
        return -ENOSPC;
    dentry->deleted = true;
    return open_dentry(dentry, caller, flags, file);
}

int fs_open_resolving(const struct path_request *request, int flags, mode_t mode, uint64_t resolve,
                      struct file **file)
{
    struct caller *caller = request->caller;
    TRY(fs_check_open_flags(flags));
    if (flags & O_PATH)
        flags &= PATH_FLAGS;
    mode &= ALLPERMS & ~request->context->umask;

    struct walk walk = walk_begin(request, resolve);
    walk.will_read = !(flags & (O_PATH | O_TRUNC | O_DIRECTORY));
    walk.will_create = flags & O_CREAT;
    AUTO_PLACE place = {0};
    TRY(walk_to_parent(&walk, request, &place));
    TRY(walk_finish(&walk, &place, !(flags & O_NOFOLLOW) && !(flags & O_CREAT && flags & O_EXCL)));

    if (!place.found) {
        if (!(flags & O_CREAT))
            return -ENOENT;
        TRY(names_permit_addition(place.folder, caller));
        TRY(names_install(&place, caller, regular_create(walk.fs, mode)));
        return open_dentry(place.found, caller, flags, file);
    }
    if (flags & O_DIRECTORY && !S_ISDIR(place.found->inode->mode))
        return -ENOTDIR;
    if (flags & O_PATH)
        return path_file_create(place.found, flags, file);
    if (flags & TMPFILE_BIT)
        return open_temporary(place.found, caller, flags, mode, file);
    return open_existing(place.found, caller, flags, file);
}

int fs_open(const struct path_request *request, int flags, mode_t mode, struct file **file)
{
    return fs_open_resolving(request, flags, mode, 0, file);
}

int fs_open_executable(const struct path_request *request, int flags, struct file **file)
{
    AUTO_DENTRY dentry = NULL;
    TRY(fs_lookup(request, flags, &dentry));
    if (S_ISLNK(dentry->inode->mode))
        return -ELOOP;
    if (!regular_of(dentry->inode))
        return -EACCES;
    TRY(inode_permit(dentry->inode, request->caller, X_OK));
    TRY(regular_open_program(dentry, file));
    notify_file(*file, IN_OPEN);
    return 0;
}
