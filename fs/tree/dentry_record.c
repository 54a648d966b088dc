/* The records of names, other than those of folders and generated files. */
#include "fs/tree/folder.h"
#include "fs/tree/record.h"
#include "fs/tree/special.h"

#include <limits.h>
#include <linux/magic.h>
#include <string.h>

struct name restore_name(struct restorer *restorer)
{
    const char *text = restore_string(restorer, NAME_MAX + 1);
    struct name name = {text, strlen(text)};
    restore_require(restorer,
                    name.length && !strchr(text, '/') && !name_is(name, ".") && !name_is(name, ".."));
    return name;
}

void save_placement(struct saver *saver, const struct dentry *dentry)
{
    save_dentry(saver, dentry->parent);
    if (!dentry->parent)
        return;
    save_number(saver, dentry->deleted);
    save_string(saver, dentry->name);
    if (dentry->deleted)
        return;
    save_number(saver, dentry->native);
    save_number(saver, folder_rank(dentry));
}

struct placement restore_placement(struct restorer *restorer)
{
    struct placement placement = {.parent = restore_optional_dentry(restorer)};
    if (!placement.parent)
        return placement;
    struct folder *folder = folder_of(placement.parent);
    restore_require(restorer, folder && folder->inode.magic == TMPFS_MAGIC);
    placement.deleted = restore_number(restorer, 1);
    if (placement.deleted) {
        /* A memfd's name is any text. */
        placement.name.text = restore_string(restorer, NAME_MAX + 1);
        placement.name.length = strlen(placement.name.text);
        return placement;
    }
    placement.name = restore_name(restorer);
    placement.native = restore_number(restorer, 1);
    placement.rank = restore_number(restorer, folder->insertions);
    restore_require(restorer, !placement.parent->deleted);
    return placement;
}

void restore_without(struct restorer *restorer, struct dentry *folder, struct name name)
{
    struct dentry *found = folder_find(folder_of(folder), name);
    if (!found)
        return;
    uint64_t changes = restorer->fs->host_changes;
    folder_clear(found);
    folder_remove(found);
    restorer->fs->host_changes = changes;
}

struct dentry *restore_at(struct restorer *restorer, const struct placement *placement, struct inode *inode)
{
    struct dentry *parent = placement->parent, *dentry = NULL;
    restore_require(restorer, parent);
    if (placement->deleted) {
        dentry = restore_made(restorer, dentry_create(restorer->fs, parent, placement->name, inode));
        dentry->deleted = true;
        return dentry;
    }
    restore_without(restorer, parent, placement->name);
    dentry = restore_made(restorer, folder_add(parent, placement->name, inode));
    dentry->native = placement->native;
    folder_set_rank(dentry, placement->rank);
    return dentry_get(dentry);
}

static void save_named(struct saver *saver, void *object)
{
    const struct dentry *dentry = object;
    save_placement(saver, dentry);
    save_reference(saver, dentry->inode->ops->kind, dentry->inode);
}

static void *restore_named(struct restorer *restorer)
{
    struct placement placement = restore_placement(restorer);
    return restore_at(restorer, &placement, restore_reference(restorer, &inode_family));
}

const struct object_kind name_kind = {
    .tag = "name", .family = &dentry_family, .save = save_named, .restore = restore_named};

/* ---- What every sandbox has: a device, /dev/pts, or the top of a generated tree ---- */

static void save_standard(struct saver *saver, void *object)
{
    const struct dentry *dentry = object;
    save_dentry(saver, dentry->parent);
    save_string(saver, dentry->name);
    save_number(saver, dentry->inode->number);
}

static void *restore_standard(struct restorer *restorer)
{
    struct folder *folder = folder_of(restore_dentry(restorer));
    restore_require(restorer, folder);
    struct name name = restore_name(restorer);
    struct dentry *found = folder_find(folder, name);
    if (!found || !found->inode)
        restore_fail(restorer, RESTORE_HOST_CHANGED, "it uses %s, which sandboxes no longer have", name.text);
    found->inode->number = restore_number(restorer, RECORD_COUNTER_MAX);
    return dentry_get(found);
}

const struct object_kind standard_kind = {
    .tag = "stnd", .family = &dentry_family, .save = save_standard, .restore = restore_standard};

/* ---- What stands in for a file outside the tree ---- */

static void save_stand_in(struct saver *saver, void *object)
{
    save_file(saver, stand_in_original(((struct dentry *)object)->inode));
}

static void *restore_stand_in(struct restorer *restorer)
{
    struct dentry *dentry = NULL;
    restore_try(restorer, dentry_of_file(restorer->fs, restore_file(restorer), &dentry));
    return dentry;
}

const struct object_kind stand_in_kind = {
    .tag = "prox", .family = &dentry_family, .save = save_stand_in, .restore = restore_stand_in};
