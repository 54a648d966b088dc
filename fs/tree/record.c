/* The tree's root record, references into the tree, and what holds no more than a dentry. */
#include "fs/tree/record.h"

#include "base/scope.h"
#include "fs/synthetic/node.h"
#include "fs/tree/folder.h"
#include "fs/tree/special.h"

#include <fcntl.h>
#include <linux/magic.h>

static const struct field tree_fields[] = {
    FIELD_WITHIN(struct fs, last_inode_number, 0, RECORD_COUNTER_MAX),
    FIELD_ANY(struct fs, last_move_cookie),
    FIELD_ANY(struct fs, host_changes),
};

static void save_tree(struct saver *saver, void *fs)
{
    save_fields(saver, fs, tree_fields);
}

/* What is there already gets numbers that nothing in the snapshot has. */
static void *restore_tree(struct restorer *restorer)
{
    struct fs *fs = restorer->fs;
    restore_fields(restorer, fs, tree_fields);
    for (struct dentry *dentry = fs->root; dentry; dentry = folder_walk_next(dentry))
        if (dentry->inode->ops != &synthetic_inode_ops)
            dentry->inode->number = fs_next_inode_number(fs);
    return fs;
}

const struct object_kind tree_kind = {.tag = "tree", .save = save_tree, .restore = restore_tree};

/* Devices, terminals and generated files are not the guest's. */
static bool is_the_guests(const struct dentry *dentry)
{
    const struct inode *inode = dentry->inode;
    return inode->magic == TMPFS_MAGIC && !S_ISCHR(inode->mode) && (!dentry->native || inode->altered);
}

void fs_save(struct saver *saver, struct fs *fs)
{
    save_object(saver, &tree_kind, fs);
    for (struct dentry *dentry = fs->root; dentry; dentry = folder_walk_next(dentry))
        if (is_the_guests(dentry))
            save_with_ancestors(saver, dentry);
}

/* ---- References ---- */

static void release_dentry(void *dentry)
{
    dentry_put(dentry);
}

const struct object_kind dentry_family = {.release = release_dentry};

static const struct object_kind *kind_of(const struct dentry *dentry)
{
    const struct inode_ops *ops = dentry->inode->ops;
    if (dentry->parent && !folder_of(dentry->parent))
        return &generated_kind;
    if (ops == &synthetic_inode_ops || (folder_of(dentry) && dentry->inode->magic != TMPFS_MAGIC))
        return &standard_kind;
    return ops->kind ? &name_kind : ops->dentry_kind ? ops->dentry_kind : &standard_kind;
}

void save_with_ancestors(struct saver *saver, struct dentry *dentry)
{
    size_t count = 0;
    for (struct dentry *step = dentry; step && !saver_has(saver, kind_of(step), step); step = step->parent)
        count++;
    if (!count || saver_failed(saver))
        return;
    AUTO_FREE struct dentry **chain = calloc(count, sizeof(struct dentry *));
    if (!chain) {
        saver_fail(saver, "the sentry ran out of memory");
        return;
    }
    for (size_t i = 0; i < count; i++, dentry = dentry->parent)
        chain[i] = dentry;
    while (count--)
        save_object(saver, kind_of(chain[count]), chain[count]);
}

void save_dentry(struct saver *saver, struct dentry *dentry)
{
    if (saver_failed(saver))
        return;
    save_with_ancestors(saver, dentry);
    save_reference(saver, dentry ? kind_of(dentry) : NULL, dentry);
}

struct dentry *restore_dentry(struct restorer *restorer)
{
    return restore_reference(restorer, &dentry_family);
}

struct dentry *restore_optional_dentry(struct restorer *restorer)
{
    return restore_optional(restorer, &dentry_family);
}

/* An inode that has lost its first name and has another was altered, and so is among the files. One that has
 * no record of its own can never be reached again, and a bare node will do. */
void save_inode(struct saver *saver, struct inode *inode)
{
    save_dentry(saver, inode ? inode->home : NULL);
    if (!inode || !inode->home)
        save_reference(saver, inode && inode->ops->kind ? inode->ops->kind : &node_kind, inode);
}

struct inode *restore_inode(struct restorer *restorer)
{
    struct dentry *home = restore_optional_dentry(restorer);
    return home ? home->inode : restore_reference(restorer, &inode_family);
}

/* ---- Working folders ---- */

static void save_context(struct saver *saver, void *object)
{
    const struct fs_context *context = object;
    save_dentry(saver, context->folder);
    save_number(saver, context->umask);
}

static void *restore_context(struct restorer *restorer)
{
    struct dentry *folder = restore_dentry(restorer);
    restore_require(restorer, S_ISDIR(folder->inode->mode));
    struct fs_context *context = restore_made(restorer, fs_context_create(restorer->fs));
    dentry_replace(&context->folder, dentry_get(folder));
    context->umask = (mode_t)restore_number(restorer, ACCESSPERMS);
    return context;
}

static void release_context(void *context)
{
    fs_context_put(context);
}

const struct object_kind context_kind = {
    .tag = "fctx", .save = save_context, .restore = restore_context, .release = release_context};

void save_fs_context(struct saver *saver, struct fs_context *context)
{
    save_reference(saver, &context_kind, context);
}

struct fs_context *restore_fs_context(struct restorer *restorer)
{
    return restore_reference(restorer, &context_kind);
}

struct fs_context *restore_optional_fs_context(struct restorer *restorer)
{
    return restore_optional(restorer, &context_kind);
}

/* ---- Open files ---- */

void save_tree_file(struct saver *saver, void *object)
{
    struct file *file = object;
    save_dentry(saver, file->dentry);
    save_number(saver, file->flags & O_ACCMODE);
    save_file_status(saver, file);
}

struct file *restore_by_opening(struct restorer *restorer, struct dentry *dentry)
{
    struct file *file = NULL;
    restore_try(restorer,
                dentry->inode->ops->open(dentry, NULL, (int)restore_number(restorer, O_ACCMODE), &file));
    return restore_file_status(restorer, file);
}

static void *restore_open_path(struct restorer *restorer)
{
    struct dentry *dentry = restore_dentry(restorer);
    struct file *file = NULL;
    restore_try(restorer, path_file_create(dentry, O_PATH | (int)restore_number(restorer, 0), &file));
    return restore_file_status(restorer, file);
}

const struct object_kind open_path_kind = {
    .tag = "opth", .family = &file_family, .save = save_tree_file, .restore = restore_open_path};
