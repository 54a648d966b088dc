#include "fs/tree/walk.h"

#include "fs/tree/regular.h"
#include "fs/tree/special.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>

/* It also bounds the recursion through links in the middle of a path. */
enum { MAX_LINKS = 40 };

#define RESOLVE_SCOPED (RESOLVE_BENEATH | RESOLVE_IN_ROOT)

void place_release(struct place *place)
{
    dentry_put(place->folder);
    dentry_put(place->found);
    dentry_put(place->link);
}

bool place_is_name(const struct place *place)
{
    return place->name.length && !name_is(place->name, ".") && !name_is(place->name, "..");
}

struct walk walk_begin(const struct path_request *request, uint64_t resolve)
{
    struct fs *fs = request->context->fs;
    return (struct walk){
        .fs = fs, .caller = request->caller, .root = fs->root, .resolve = resolve, .links_left = MAX_LINKS};
}

static int check_crossing(const struct walk *walk, const struct dentry *from, const struct dentry *to)
{
    return walk->resolve & RESOLVE_NO_XDEV && from->inode->magic != to->inode->magic ? -EXDEV : 0;
}

static int look_up(struct walk *walk, struct place *place)
{
    struct dentry *folder = place->folder;
    walk->left_memory |= folder->inode->magic != TMPFS_MAGIC;
    if (place_is_name(place)) {
        if (place->name.length > NAME_MAX)
            return -ENAMETOOLONG;
        struct lookup lookup = {walk->caller, place->name, walk->will_read && !place->slash, !place->slash};
        return folder->inode->ops->lookup(folder, &lookup, &place->found);
    }
    bool up = name_is(place->name, "..");
    if (up && folder == walk->root && walk->resolve & RESOLVE_BENEATH)
        return -EXDEV;
    place->found = dentry_get(up && folder != walk->root ? folder->parent : folder);
    return 0;
}

int walk_look(struct walk *walk, struct place *place)
{
    dentry_replace(&place->found, NULL);
    int result = look_up(walk, place);
    if (result)
        return result == -ENOENT ? 0 : result;
    return check_crossing(walk, place->folder, place->found);
}

static int jump(struct walk *walk, struct place *place)
{
    struct inode *link = place->found->inode;
    AUTO_FILE file = NULL;
    TRY(link->ops->jump(link, walk->caller, &file));
    if (walk->resolve & RESOLVE_NO_MAGICLINKS)
        return -ELOOP;
    if (walk->resolve & RESOLVE_SCOPED)
        return -EXDEV;
    dentry_replace(&place->found, NULL);
    TRY(dentry_of_file(walk->fs, file, &place->found));
    return check_crossing(walk, place->folder, place->found);
}

// NOLINTBEGIN(misc-no-recursion): at most MAX_LINKS deep
static int follow_links(struct walk *walk, struct place *place, bool last);

/* Moves the place from its folder to the parent of the path's last step. */
static int advance(struct walk *walk, struct place *place, const char *path)
{
    if (*path == '/') {
        if (walk->resolve & RESOLVE_BENEATH)
            return -EXDEV;
        TRY(check_crossing(walk, place->folder, walk->root));
        dentry_replace(&place->folder, dentry_get(walk->root));
    }
    for (;;) {
        while (*path == '/')
            path++;
        struct name name = {path, (size_t)(strchrnul(path, '/') - path)};
        if (!S_ISDIR(place->folder->inode->mode))
            return -ENOTDIR;
        if (name.length)
            TRY(inode_permit(place->folder->inode, walk->caller, X_OK));
        path += name.length;
        if (!path[strspn(path, "/")]) {
            place->name = name;
            place->slash |= *path == '/';
            return 0;
        }

        AUTO_PLACE step = {.folder = TAKE(place->folder), .name = name, .slash = true};
        TRY(follow_links(walk, &step, false));
        if (!step.found)
            return -ENOENT;
        place->folder = TAKE(step.found);
    }
}

static int follow_links(struct walk *walk, struct place *place, bool last)
{
    for (;;) {
        if (last && walk->will_create && place->slash && place_is_name(place))
            return -EISDIR;
        TRY(walk_look(walk, place));
        if (!place->found || !S_ISLNK(place->found->inode->mode))
            return 0;
        if (!walk->links_left-- || walk->resolve & RESOLVE_NO_SYMLINKS)
            return -ELOOP;
        struct inode *link = place->found->inode;
        if (link->ops->jump)
            return jump(walk, place);
        inode_mark_accessed(link);
        dentry_replace(&place->link, TAKE(place->found));
        TRY(advance(walk, place, symlink_target(link)));
    }
}
// NOLINTEND(misc-no-recursion)

int walk_finish(struct walk *walk, struct place *place, bool follow)
{
    TRY(follow || place->slash ? follow_links(walk, place, true) : walk_look(walk, place));
    return place->found && place->slash && !S_ISDIR(place->found->inode->mode) ? -ENOTDIR : 0;
}

static int find_base(const struct path_request *request, struct dentry **base)
{
    if (request->base)
        return dentry_of_file(request->context->fs, request->base, base);
    *base = dentry_get(request->context->folder);
    return 0;
}

int walk_to_parent(struct walk *walk, const struct path_request *request, struct place *place)
{
    if (!*request->path)
        return -ENOENT;
    if (*request->path == '/' && !(walk->resolve & RESOLVE_IN_ROOT))
        place->folder = dentry_get(walk->root);
    else
        TRY(find_base(request, &place->folder));
    if (!S_ISDIR(place->folder->inode->mode))
        return -ENOTDIR;
    if (walk->resolve & RESOLVE_SCOPED)
        walk->root = place->folder;
    return advance(walk, place, request->path);
}

static int find(struct walk *walk, const struct path_request *request, int flags, struct dentry **dentry)
{
    if (!*request->path && flags & AT_EMPTY_PATH)
        return find_base(request, dentry);
    AUTO_PLACE place = {0};
    TRY(walk_to_parent(walk, request, &place));
    TRY(walk_finish(walk, &place, !(flags & AT_SYMLINK_NOFOLLOW)));
    *dentry = TAKE(place.found);
    return *dentry ? 0 : -ENOENT;
}

int fs_lookup(const struct path_request *request, int flags, struct dentry **dentry)
{
    struct walk walk = walk_begin(request, 0);
    return find(&walk, request, flags, dentry);
}

static bool changes_with_version(struct inode *inode)
{
    const struct regular *regular = regular_of(inode);
    return inode->magic == TMPFS_MAGIC &&
           (regular ? !regular->mappings : S_ISDIR(inode->mode) || S_ISLNK(inode->mode));
}

int fs_stat(const struct path_request *request, int flags, struct stat *stat, bool *lasting)
{
    struct walk walk = walk_begin(request, 0);
    AUTO_DENTRY dentry = NULL;
    int result = find(&walk, request, flags, &dentry);
    *lasting = *request->path == '/' && !walk.left_memory &&
               (dentry ? changes_with_version(dentry->inode) : result == -ENOENT);
    if (!dentry)
        return result;
    dentry->inode->quoted |= *lasting;
    return dentry_stat(dentry, stat);
}
