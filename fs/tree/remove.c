#include "fs/tree/folder.h"
#include "fs/tree/walk.h"
#include "fs/whole.h"

#include <limits.h>
#include <string.h>

static int remove_one(struct caller *caller, struct dentry *dentry)
{
    char name[NAME_MAX + 1] = "";
    memcpy(name, dentry->name, MIN(dentry->length, NAME_MAX));
    struct fs_context there = {.fs = dentry->fs, .folder = dentry->parent};
    struct path_request request = {caller, &there, NULL, name};
    return S_ISDIR(dentry->inode->mode) ? fs_rmdir(&request) : fs_unlink(&request);
}

/* Removes the entry and goes up, or goes down to something that it holds. */
static int step(struct caller *caller, struct dentry **place)
{
    int result = remove_one(caller, *place);
    if (result != -ENOTEMPTY) {
        dentry_replace(place, dentry_get((*place)->parent));
        return result;
    }
    TRY(inode_permit((*place)->inode, caller, R_OK));
    struct tree_node *first = tree_first(&folder_of(*place)->by_position);
    dentry_replace(place, dentry_get(TREE_ENTRY(first, struct dentry, by_position)));
    return 0;
}

static bool lies_within(const struct dentry *dentry, const struct dentry *top)
{
    while (dentry && dentry != top)
        dentry = dentry->parent;
    return dentry != NULL;
}

int fs_remove_tree(const struct path_request *request)
{
    struct walk walk = walk_begin(request, 0);
    AUTO_PLACE named = {0};
    TRY(walk_to_parent(&walk, request, &named));
    if (!place_is_name(&named))
        return -EINVAL;
    TRY(walk_look(&walk, &named));
    struct dentry *top = named.found;
    if (!top)
        return -ENOENT;
    if (named.slash && !S_ISDIR(top->inode->mode))
        return -ENOTDIR;

    AUTO_DENTRY place = dentry_get(top);
    while (!top->deleted) {
        TRY(step(request->caller, &place));
        uint32_t moves = walk.fs->last_move_cookie;
        if (!top->deleted)
            TRY(caller_yield(request->caller));
        /* What a task has moved out of the tree meanwhile is no longer to be removed. */
        if (place->deleted || (moves != walk.fs->last_move_cookie && !lies_within(place, top)))
            dentry_replace(&place, dentry_get(top));
    }
    return 0;
}
