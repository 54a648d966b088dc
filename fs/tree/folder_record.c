/* The records of folders, and of open ones. One from the host comes back partial, with only the names that
 * have records. */
#include "fs/host/layer.h"
#include "fs/tree/record.h"

#include <limits.h>
#include <linux/magic.h>

static void save_folder(struct saver *saver, void *object)
{
    const struct folder *folder = folder_of(object);
    save_placement(saver, object);
    save_attributes(saver, &folder->inode);
    save_string(saver, folder->origin ? folder->origin : "");
    save_number(saver, folder->trips);
    save_number(saver, folder->insertions);
    LIST_FOR_EACH(lost, &folder->lost_names, struct lost_name, link) {
        save_number(saver, true);
        save_string(saver, lost->text);
    }
    save_number(saver, false);
}

/* The folder that the new sandbox has there already, if it is the same one. */
static struct dentry *find_native(const struct restorer *restorer, const struct placement *placement)
{
    if (!placement->parent)
        return restorer->fs->root;
    struct dentry *found =
        placement->native ? folder_find(folder_of(placement->parent), placement->name) : NULL;
    return found && found->inode && folder_of(found) && found->inode->magic == TMPFS_MAGIC ? found : NULL;
}

/* A folder that the guest left alone is as the new sandbox has it, but for its number. */
static void adopt_attributes(struct inode *inode, struct inode *saved)
{
    inode->number = saved->number;
    if (!saved->altered)
        return;
    inode->altered = true;
    inode->mode = saved->mode;
    inode->uid = saved->uid;
    inode->gid = saved->gid;
    inode->accessed = saved->accessed;
    inode->modified = saved->modified;
    inode->changed = saved->changed;
    inode->born = saved->born;
    struct tree xattrs = inode->xattrs;
    inode->xattrs = saved->xattrs;
    saved->xattrs = xattrs;
}

/* The names that are there already make way for the saved ones' ranks. */
static void continue_ranks(struct folder *folder, uint64_t insertions)
{
    folder->insertions = MAX(folder->insertions, insertions);
    for (size_t left = folder->by_position.count; left; left--) {
        struct tree_node *oldest = tree_floor(&folder->by_position, UINT64_MAX);
        folder_set_rank(TREE_ENTRY(oldest, struct dentry, by_position), ++folder->insertions);
    }
}

static void restore_losses(struct restorer *restorer, struct dentry *dentry)
{
    struct folder *folder = folder_of(dentry);
    while (restore_number(restorer, 1)) {
        struct name name = restore_name(restorer);
        struct lost_name *lost = restore_made(restorer, lost_name_create(restorer->fs, name));
        list_append(&folder->lost_names, &lost->link);
        restore_without(restorer, dentry, name);
        if (folder->partial)
            restore_made(restorer, folder_add(dentry, name, NULL));
    }
}

static void *restore_folder(struct restorer *restorer)
{
    struct placement placement = restore_placement(restorer);
    struct inode *saved = restore_made(restorer, folder_create(restorer->fs, 0));
    restore_attributes(restorer, saved);
    const char *origin = restore_string(restorer, PATH_MAX);
    unsigned trips = (unsigned)restore_number(restorer, UINT32_MAX);
    restore_require(restorer, !*origin || *origin == '/');

    struct dentry *dentry = find_native(restorer, &placement);
    if (dentry) {
        adopt_attributes(dentry_get(dentry)->inode, saved);
        if (placement.parent)
            folder_set_rank(dentry, placement.rank);
    } else {
        dentry = restore_at(restorer, &placement, saved);
        if (*origin && !placement.deleted)
            restore_try(restorer, host_set_origin(folder_of(dentry), origin, trips));
    }
    inode_put(saved);
    continue_ranks(folder_of(dentry), restore_number(restorer, RECORD_COUNTER_MAX));
    restore_losses(restorer, dentry);
    return dentry;
}

const struct object_kind folder_kind = {
    .tag = "fold", .family = &dentry_family, .save = save_folder, .restore = restore_folder};

/* ---- The order of the native names in a folder that is being listed ---- */

static void save_listing(struct saver *saver, void *dentry)
{
    save_dentry(saver, dentry);
    TREE_FOR_EACH(child, &folder_of(dentry)->by_position, struct dentry, by_position) {
        if (child->native) {
            save_number(saver, folder_rank(child));
            save_string(saver, child->name);
        }
    }
    save_number(saver, 0);
}

static void *restore_listing(struct restorer *restorer)
{
    struct dentry *dentry = restore_dentry(restorer);
    struct folder *folder = folder_of(dentry);
    restore_require(restorer, folder);
    /* The reader meets any other error itself. */
    if (host_complete(dentry) == -ENOMEM)
        restore_try(restorer, -ENOMEM);
    for (uint64_t rank; (rank = restore_number(restorer, RECORD_COUNTER_MAX));) {
        struct dentry *child = folder_find(folder, restore_name(restorer));
        if (child && child->inode)
            folder_set_rank(child, rank);
    }
    return folder;
}

const struct object_kind listing_kind = {.tag = "rank", .save = save_listing, .restore = restore_listing};

static void save_open_folder(struct saver *saver, void *object)
{
    struct file *file = object;
    if (!folder_of(file->dentry)->partial)
        save_object(saver, &listing_kind, file->dentry);
    save_tree_file(saver, file);
}

static void *restore_open_folder(struct restorer *restorer)
{
    struct dentry *dentry = restore_dentry(restorer);
    restore_require(restorer, folder_of(dentry));
    return restore_by_opening(restorer, dentry);
}

const struct object_kind open_folder_kind = {
    .tag = "odir", .family = &file_family, .save = save_open_folder, .restore = restore_open_folder};
