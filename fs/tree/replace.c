#include "fs/notify/notify.h"
#include "fs/tree/folder.h"
#include "fs/tree/names.h"
#include "fs/whole.h"

#include <fcntl.h>

static int find_place(const struct path_request *request, struct place *place)
{
    struct walk walk = walk_begin(request, 0);
    walk.will_create = true;
    TRY(walk_to_parent(&walk, request, place));
    TRY(walk_finish(&walk, place, true));
    struct dentry *old = place->found;
    if (!old)
        return names_permit_addition(place->folder, request->caller);
    if (!S_ISREG(old->inode->mode))
        return S_ISDIR(old->inode->mode) ? -EISDIR : -EINVAL;
    /* A link in /proc leads to a file, but not to its name. */
    if (old->deleted || old->parent != place->folder)
        return -EINVAL;
    TRY(inode_permit(old->inode, request->caller, W_OK));
    return names_permit_removal(old, request->caller, false);
}

int fs_open_replacement(const struct path_request *request, mode_t mode, struct file **file)
{
    AUTO_PLACE place = {0};
    TRY(find_place(request, &place));
    struct fs_context there = {.fs = request->context->fs, .folder = place.folder};
    return fs_open(&(struct path_request){request->caller, &there, NULL, "."}, O_TMPFILE | O_WRONLY,
                   (place.found ? place.found->inode->mode : mode) & ACCESSPERMS, file);
}

int fs_replace(const struct path_request *request, struct file *file)
{
    AUTO_PLACE place = {0};
    TRY(find_place(request, &place));
    struct inode *inode = file->dentry->inode;
    AUTO_DENTRY dentry = dentry_create(inode->fs, place.folder, place.name, inode);
    if (!dentry)
        return -ENOSPC;
    if (place.found) {
        folder_remove(place.found);
        notify_inode(place.found->inode, IN_ATTRIB);
    }
    folder_attach(dentry);
    inode->links++;
    inode->linkable = false;
    inode_mark_modified(inode);
    inode_mark_modified(place.folder->inode);
    if (!place.found)
        notify_name(place.folder, place.name, inode, IN_CREATE, 0);
    notify_dentry(dentry, IN_MODIFY);
    notify_dentry(dentry, IN_CLOSE_WRITE);
    return 0;
}
