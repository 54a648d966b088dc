#include "fs/tree/folder.h"

#include "fs/host/layer.h"
#include "fs/notify/notify.h"
#include "fs/tree/record.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Positions count down from here. The newest name comes first, so a reader that makes files as it goes
 * still reaches the end. */
#define LAST_POSITION ((uint64_t)1 << 62)

/* What tmpfs adds to a folder's size for each name. */
enum { BYTES_PER_NAME = 20 };

static uint64_t hash_of(const struct fs *fs, struct name name)
{
    return XXH3_64bits_withSeed(name.text, name.length, fs->hash_seed);
}

struct dentry *folder_find(const struct folder *folder, struct name name)
{
    uint64_t hash = hash_of(folder->inode.fs, name);
    for (struct tree_node *node = tree_find(&folder->by_name, hash); node && node->key == hash;
         node = tree_next(node)) {
        struct dentry *dentry = TREE_ENTRY(node, struct dentry, by_name);
        if (dentry->length == name.length && !memcmp(dentry->name, name.text, name.length))
            return dentry;
    }
    return NULL;
}

void folder_attach(struct dentry *dentry)
{
    struct folder *folder = folder_of(dentry->parent);
    struct name name = {dentry->name, dentry->length};
    struct dentry *miss = folder->partial ? folder_find(folder, name) : NULL;
    if (miss)
        folder_detach(miss);
    tree_insert(&folder->by_name, &dentry_get(dentry)->by_name, hash_of(dentry->fs, name));
    if (!dentry->inode)
        return;
    tree_insert(&folder->by_position, &dentry->by_position, LAST_POSITION - ++folder->insertions);
    folder->inode.links += S_ISDIR(dentry->inode->mode);
}

void folder_detach(struct dentry *dentry)
{
    struct folder *folder = folder_of(dentry->parent);
    tree_remove(&folder->by_name, &dentry->by_name);
    if (dentry->inode) {
        tree_remove(&folder->by_position, &dentry->by_position);
        folder->inode.links -= S_ISDIR(dentry->inode->mode);
    }
    if (dentry->loss)
        list_append(&folder->lost_names, &TAKE(dentry->loss)->link);
    dentry->native = false;
    dentry_put(dentry);
}

struct lost_name *lost_name_create(struct fs *fs, struct name name)
{
    struct lost_name *lost = ledger_alloc(fs->ledger, sizeof *lost + name.length + 1);
    if (lost)
        memcpy(lost->text, name.text, name.length);
    return lost;
}

int folder_prepare_loss(struct dentry *dentry)
{
    if (!dentry->native || dentry->loss)
        return 0;
    dentry->loss = lost_name_create(dentry->fs, (struct name){dentry->name, dentry->length});
    return dentry->loss ? 0 : -ENOSPC;
}

uint64_t folder_rank(const struct dentry *dentry)
{
    return LAST_POSITION - dentry->by_position.key;
}

void folder_set_rank(struct dentry *dentry, uint64_t rank)
{
    struct tree *listing = &folder_of(dentry->parent)->by_position;
    tree_remove(listing, &dentry->by_position);
    tree_insert(listing, &dentry->by_position, LAST_POSITION - rank);
}

struct dentry *folder_walk_next(const struct dentry *dentry)
{
    const struct folder *folder = folder_of(dentry);
    struct tree_node *node = folder ? tree_first(&folder->by_position) : NULL;
    for (; !node && dentry->parent; dentry = dentry->parent)
        node = tree_next(&dentry->by_position);
    return TREE_ENTRY(node, struct dentry, by_position);
}

struct dentry *folder_add(struct dentry *folder, struct name name, struct inode *inode)
{
    struct dentry *dentry = dentry_create(folder->fs, folder, name, inode);
    if (!dentry)
        return NULL;
    folder_attach(dentry);
    dentry_put(dentry);
    if (inode)
        inode->links += S_ISDIR(inode->mode) ? 2 : 1;
    return dentry;
}

void folder_remove(struct dentry *dentry)
{
    struct inode *inode = dentry->inode;
    if (inode) {
        inode->links = S_ISDIR(inode->mode) ? 0 : inode->links - 1;
        inode_mark_changed(inode);
    }
    dentry->deleted = true;
    folder_detach(dentry);
}

void folder_clear(struct dentry *top)
{
    for (struct dentry *place = top;;) {
        struct folder *folder = place->inode ? folder_of(place) : NULL;
        if (folder && folder->by_name.root) {
            place = TREE_ENTRY(folder->by_name.root, struct dentry, by_name);
            continue;
        }
        if (place == top)
            return;
        struct dentry *parent = place->parent;
        folder_remove(place);
        place = parent;
    }
}

int folder_check_empty(struct dentry *folder)
{
    TRY(host_complete(folder));
    return folder_of(folder)->by_position.count ? -ENOTEMPTY : 0;
}

bool folder_list_dots(struct file *file, directory_visitor *visit, void *state)
{
    for (; file->position < FOLDER_FIRST_POSITION; file->position++) {
        bool up = file->position == 1;
        struct dentry *dentry = up && file->dentry->parent ? file->dentry->parent : file->dentry;
        if (!visit(state, up ? ".." : ".", up ? 2 : 1, dentry->inode->number, DT_DIR, file->position + 1))
            return false;
    }
    return true;
}

static int list(struct file *file, struct caller *caller, directory_visitor *visit, void *state)
{
    struct folder *folder = folder_of(file->dentry);
    if (file->dentry->deleted)
        return -ENOENT;
    TRY(host_complete(file->dentry));
    if (!(file->flags & O_NOATIME))
        inode_mark_accessed(&folder->inode);
    notify_file(file, IN_ACCESS);
    if (!folder_list_dots(file, visit, state))
        return 0;
    for (struct tree_node *node = tree_ceiling(&folder->by_position, (uint64_t)file->position); node;
         node = tree_next(node)) {
        struct dentry *entry = TREE_ENTRY(node, struct dentry, by_position);
        int64_t next = (int64_t)node->key + 1;
        if (!visit(state, entry->name, entry->length, entry->inode->number, IFTODT(entry->inode->mode), next))
            break;
        file->position = next;
    }
    return 0;
}

long folder_file_seek(struct file *file, int64_t offset, int whence)
{
    return whence == SEEK_SET || whence == SEEK_CUR ? file_seek_within(file, offset, whence, 0) : -EINVAL;
}

static int open_folder(struct dentry *dentry, struct caller *caller, int flags, struct file **file)
{
    static const struct file_ops ops = {.kind = &open_folder_kind,
                                        .seekable = true,
                                        .seek = folder_file_seek,
                                        .stat = tree_file_stat,
                                        .list = list,
                                        .release = tree_file_release};
    *file = tree_file_create(dentry, sizeof **file, &ops, flags);
    return *file ? 0 : -ENOMEM;
}

static int look_up(struct dentry *dentry, const struct lookup *lookup, struct dentry **found)
{
    struct folder *folder = folder_of(dentry);
    struct dentry *child = folder_find(folder, lookup->name);
    if (!child && folder->partial) {
        TRY(host_fetch(dentry, lookup));
        child = folder_find(folder, lookup->name);
    }
    if (!child || !child->inode)
        return -ENOENT;
    foresight_note_found(child);
    *found = dentry_get(child);
    return 0;
}

/* A host folder's figures do not depend on how much of it has been fetched. One link means "not counted". */
static int stat_folder(struct inode *inode, struct stat *stat)
{
    struct folder *folder = CONTAINER_OF(inode, struct folder, inode);
    stat->st_size = (off_t)(folder->origin ? PAGE_BYTES : (folder->by_position.count + 2) * BYTES_PER_NAME);
    if (folder->origin)
        stat->st_nlink = MIN(inode->links, 1);
    return 0;
}

static void release(struct inode *inode)
{
    struct folder *folder = CONTAINER_OF(inode, struct folder, inode);
    LIST_FOR_EACH(lost, &folder->lost_names, struct lost_name, link)
        ledger_free(inode->fs->ledger, lost);
    ledger_free(inode->fs->ledger, folder->origin);
}

static const struct inode_ops folder_ops = {.dentry_kind = &folder_kind,
                                            .open = open_folder,
                                            .stat = stat_folder,
                                            .lookup = look_up,
                                            .release = release};

struct inode *folder_create(struct fs *fs, mode_t permissions)
{
    return inode_create(fs, sizeof(struct folder), &folder_ops, S_IFDIR | permissions);
}

struct folder *folder_of(const struct dentry *dentry)
{
    return dentry->inode->ops == &folder_ops ? CONTAINER_OF(dentry->inode, struct folder, inode) : NULL;
}
