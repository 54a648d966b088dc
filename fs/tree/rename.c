#include "fs/notify/notify.h"
#include "fs/tree/folder.h"
#include "fs/tree/names.h"

#include <stdio.h>

static bool is_folder(const struct dentry *dentry)
{
    return S_ISDIR(dentry->inode->mode);
}

static bool contains(const struct dentry *outer, const struct dentry *inner)
{
    if (!outer || !is_folder(outer))
        return false;
    while (inner && inner != outer)
        inner = inner->parent;
    return inner != NULL;
}

static int find_both(struct walk *walk, struct place *from, struct place *to, unsigned flags)
{
    bool exchange = flags & RENAME_EXCHANGE;
    if (from->folder->inode->magic != to->folder->inode->magic)
        return -EXDEV;
    if (!place_is_name(from))
        return -EBUSY;
    if (!place_is_name(to))
        return flags & RENAME_NOREPLACE ? -EEXIST : -EBUSY;
    TRY(walk_look(walk, from));
    if (!from->found)
        return -ENOENT;
    TRY(walk_look(walk, to));
    if (to->found && flags & RENAME_NOREPLACE)
        return -EEXIST;
    if (!to->found && (exchange || to->folder->deleted))
        return -ENOENT;
    if (from->folder != to->folder && contains(from->found, to->folder))
        return -EINVAL;
    if (from->folder != to->folder && contains(to->found, from->folder))
        return exchange ? -EINVAL : -ENOTEMPTY;
    if (from->slash && !is_folder(from->found))
        return -ENOTDIR;
    if (to->slash && !is_folder(exchange ? to->found : from->found))
        return -ENOTDIR;
    return 0;
}

static int permit(struct caller *caller, struct place *from, struct place *to, bool exchange)
{
    TRY(names_permit_removal(from->found, caller, is_folder(from->found)));
    if (to->found)
        TRY(names_permit_removal(to->found, caller, is_folder(exchange ? to->found : from->found)));
    else
        TRY(names_permit_addition(to->folder, caller));

    /* A folder that changes parents has its ".." rewritten. */
    if (from->folder != to->folder && is_folder(from->found))
        TRY(inode_permit(from->found->inode, caller, W_OK));
    if (!to->found || !is_folder(to->found))
        return 0;
    if (!exchange)
        return folder_check_empty(to->found);
    return from->folder != to->folder ? inode_permit(to->found->inode, caller, W_OK) : 0;
}

/* Attaches a detached dentry at the place. It takes over `name`. */
static void settle(struct dentry *dentry, const struct place *place, char *name)
{
    dentry_replace(&dentry->parent, dentry_get(place->folder));
    dentry->name = name;
    dentry->length = place->name.length;
    folder_attach(dentry);
    inode_mark_changed(dentry->inode);
    inode_mark_modified(place->folder->inode);
}

static void announce_move(const struct place *from, const struct place *to, bool replaced)
{
    struct inode *inode = from->found->inode;
    uint32_t cookie = ++inode->fs->last_move_cookie;
    notify_name(from->folder, from->name, inode, IN_MOVED_FROM, cookie);
    notify_name(to->folder, to->name, inode, IN_MOVED_TO, cookie);
    if (replaced)
        notify_inode(to->found->inode, IN_ATTRIB);
    notify_inode(inode, IN_MOVE_SELF);
}

static int exchange_names(struct place *from, struct place *to)
{
    char *from_name = from->found->name;
    folder_detach(from->found);
    folder_detach(to->found);
    settle(from->found, to, to->found->name);
    settle(to->found, from, from_name);
    announce_move(from, to, false);
    announce_move(to, from, false);
    return 0;
}

static int move_name(struct fs *fs, struct place *from, struct place *to)
{
    char *name = name_copy(fs, to->name);
    if (!name)
        return -ENOSPC;
    if (to->found)
        folder_remove(to->found);
    folder_detach(from->found);
    ledger_free(fs->ledger, from->found->name);
    settle(from->found, to, name);
    inode_mark_modified(from->folder->inode);
    announce_move(from, to, to->found != NULL);
    return 0;
}

int fs_rename(const struct path_request *from, const struct path_request *to, unsigned flags)
{
    struct walk from_walk = walk_begin(from, 0), to_walk = walk_begin(to, 0);
    AUTO_PLACE source = {0};
    AUTO_PLACE target = {0};
    TRY(walk_to_parent(&from_walk, from, &source));
    TRY(walk_to_parent(&to_walk, to, &target));
    TRY(find_both(&from_walk, &source, &target, flags));
    if (target.found && target.found->inode == source.found->inode)
        return 0;
    TRY(permit(from->caller, &source, &target, flags & RENAME_EXCHANGE));
    return flags & RENAME_EXCHANGE ? exchange_names(&source, &target)
                                   : move_name(to_walk.fs, &source, &target);
}
