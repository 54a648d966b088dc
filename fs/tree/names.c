#include "fs/tree/names.h"

#include "fs/host/layer.h"
#include "fs/notify/notify.h"
#include "fs/tree/folder.h"
#include "fs/tree/regular.h"
#include "fs/tree/special.h"

#include <string.h>

int names_permit_addition(struct dentry *folder, const struct caller *caller)
{
    if (folder->deleted || !folder_of(folder))
        return -ENOENT;
    return inode_permit(folder->inode, caller, W_OK | X_OK);
}

int names_permit_removal(struct dentry *victim, const struct caller *caller, bool as_folder)
{
    struct inode *folder = victim->parent->inode;
    TRY(inode_permit(folder, caller, W_OK | X_OK));
    if (folder->mode & S_ISVTX && !inode_owned_by(folder, caller) && !inode_owned_by(victim->inode, caller))
        return -EPERM;
    if (as_folder != S_ISDIR(victim->inode->mode))
        return as_folder ? -ENOTDIR : -EISDIR;
    if (!folder_of(victim->parent))
        return -EPERM;
    /* As for a mount point. */
    if (victim->inode->fixed)
        return -EBUSY;
    TRY(host_complete(victim->parent));
    return folder_prepare_loss(victim);
}

static int add_name(struct place *place, struct inode *inode)
{
    if (!ledger_spares(inode->fs->ledger, sizeof(struct dentry)))
        return -ENOSPC;
    struct dentry *dentry = folder_add(place->folder, place->name, inode);
    if (!dentry)
        return -ENOSPC;
    place->found = dentry_get(dentry);
    inode_mark_modified(place->folder->inode);
    notify_name(place->folder, place->name, inode, IN_CREATE, 0);
    return 0;
}

int names_install(struct place *place, const struct caller *caller, struct inode *inode)
{
    AUTO_INODE owned = inode;
    if (!owned)
        return -ENOSPC;
    inode_set_owner(owned, place->folder->inode, caller);
    return add_name(place, owned);
}

static int find_vacancy(const struct path_request *request, bool for_folder, struct place *place)
{
    struct walk walk = walk_begin(request, 0);
    TRY(walk_to_parent(&walk, request, place));
    TRY(walk_look(&walk, place));
    if (place->found)
        return -EEXIST;
    return place->slash && !for_folder ? -ENOENT : 0;
}

int names_create(const struct path_request *request, struct inode *inode)
{
    AUTO_INODE owned = inode;
    AUTO_PLACE place = {0};
    TRY(find_vacancy(request, !owned || S_ISDIR(owned->mode), &place));
    TRY(names_permit_addition(place.folder, request->caller));
    return names_install(&place, request->caller, TAKE(owned));
}

int fs_mkdir(const struct path_request *request, mode_t mode)
{
    struct fs_context *context = request->context;
    return names_create(request,
                        folder_create(context->fs, mode & (ACCESSPERMS | S_ISVTX) & ~context->umask));
}

int fs_mknod(const struct path_request *request, mode_t mode)
{
    struct fs *fs = request->context->fs;
    mode_t permissions = mode & ALLPERMS & ~request->context->umask;
    switch (mode & S_IFMT) {
    case 0:
    case S_IFREG:
        return names_create(request, regular_create(fs, permissions));
    case S_IFIFO:
        return names_create(request, fifo_create(fs, permissions));
    case S_IFSOCK:
        return names_create(request, socket_node_create(fs, permissions));
    case S_IFDIR:
        return -EPERM;
    case S_IFCHR:
    case S_IFBLK: {
        AUTO_PLACE place = {0};
        TRY(find_vacancy(request, false, &place));
        TRY(names_permit_addition(place.folder, request->caller));
        return -EPERM;
    }
    default:
        return -EINVAL;
    }
}

int fs_symlink(const struct path_request *request, const char *target)
{
    if (!*target)
        return -ENOENT;
    return names_create(request, symlink_create(request->context->fs, (struct name){target, strlen(target)}));
}

int fs_create_socket_node(const struct path_request *request, uint64_t *inode)
{
    struct inode *node = socket_node_create(request->context->fs, ACCESSPERMS & ~request->context->umask);
    *inode = node ? node->number : 0;
    int result = names_create(request, node);
    return result == -EEXIST ? -EADDRINUSE : result;
}

int fs_find_socket_node(const struct path_request *request, uint64_t *inode)
{
    AUTO_DENTRY dentry = NULL;
    TRY(fs_lookup(request, 0, &dentry));
    TRY(inode_permit(dentry->inode, request->caller, W_OK));
    *inode = dentry->inode->number;
    return S_ISSOCK(dentry->inode->mode) ? 0 : -ECONNREFUSED;
}

int fs_link(struct dentry *existing, const struct path_request *request)
{
    struct inode *inode = existing->inode;
    AUTO_PLACE place = {0};
    TRY(find_vacancy(request, false, &place));
    if (place.folder->deleted)
        return -ENOENT;
    if (inode->magic != place.folder->inode->magic || regular_is_memfd(inode))
        return -EXDEV;
    /* As under Linux's protected_hardlinks: no file of another owner is both regular and writable. */
    if (!inode_owned_by(inode, request->caller))
        return -EPERM;
    TRY(names_permit_addition(place.folder, request->caller));
    if (S_ISDIR(inode->mode))
        return -EPERM;
    if (!inode->links && !inode->linkable)
        return -ENOENT;
    notify_inode(inode, IN_ATTRIB);
    TRY(add_name(&place, inode));
    inode->linkable = false;
    inode_mark_changed(inode);
    return 0;
}

static int remove_name(struct place *place)
{
    AUTO_INODE inode = inode_get(place->found->inode);
    folder_remove(place->found);
    inode_mark_modified(place->folder->inode);
    if (!S_ISDIR(inode->mode))
        notify_inode(inode, IN_ATTRIB);
    /* The file's own end is announced first, unless something keeps it open. */
    dentry_put(TAKE(place->found));
    notify_name(place->folder, place->name, inode, IN_DELETE, 0);
    return 0;
}

int fs_unlink(const struct path_request *request)
{
    struct walk walk = walk_begin(request, 0);
    AUTO_PLACE place = {0};
    TRY(walk_to_parent(&walk, request, &place));
    if (!place_is_name(&place))
        return -EISDIR;
    TRY(walk_look(&walk, &place));
    if (!place.found)
        return -ENOENT;
    if (place.slash)
        return S_ISDIR(place.found->inode->mode) ? -EISDIR : -ENOTDIR;
    TRY(names_permit_removal(place.found, request->caller, false));
    return remove_name(&place);
}

int fs_rmdir(const struct path_request *request)
{
    struct walk walk = walk_begin(request, 0);
    AUTO_PLACE place = {0};
    TRY(walk_to_parent(&walk, request, &place));
    if (!place_is_name(&place))
        return name_is(place.name, "..") ? -ENOTEMPTY : name_is(place.name, ".") ? -EINVAL : -EBUSY;
    TRY(walk_look(&walk, &place));
    if (!place.found)
        return -ENOENT;
    TRY(names_permit_removal(place.found, request->caller, true));
    TRY(folder_check_empty(place.found));
    return remove_name(&place);
}
