/* The records of generated names, and of open generated files. A node is found again by its path. */
#include "fs/tree/record.h"

#include "fs/synthetic/node.h"
#include "fs/tree/special.h"

#include <limits.h>
#include <string.h>

static void save_generated(struct saver *saver, void *object)
{
    const struct dentry *dentry = object;
    const char *target = symlink_target(dentry->inode);
    save_dentry(saver, dentry->parent);
    save_string(saver, dentry->name);
    save_string(saver, target ? target : "");
    save_attributes(saver, dentry->inode);
}

static void *restore_generated(struct restorer *restorer)
{
    struct dentry *parent = restore_dentry(restorer);
    restore_require(restorer, parent->inode->ops == &synthetic_inode_ops);
    struct name name = restore_name(restorer);
    const char *target = restore_string(restorer, PATH_MAX);
    struct inode *inode = NULL;
    if (*target)
        inode = symlink_create(restorer->fs, (struct name){target, strlen(target)});
    else if (synthetic_recall(parent->inode, name.text, &inode) == -ENOENT)
        restore_fail(restorer, RESTORE_HOST_CHANGED, "it uses %s, which sandboxes no longer have", name.text);
    restore_attributes(restorer, restore_made(restorer, inode));
    restore_require(restorer, inode->fixed);
    inode->magic = parent->inode->magic;
    inode->links = 1;
    struct dentry *dentry = dentry_create(restorer->fs, parent, name, inode);
    inode_put(inode);
    return dentry;
}

const struct object_kind generated_kind = {
    .tag = "gene", .family = &dentry_family, .save = save_generated, .restore = restore_generated};

/* A reader that is part of the way through goes on with the same text. */
static void save_open_generated(struct saver *saver, void *object)
{
    const struct generated_file *open = CONTAINER_OF(object, struct generated_file, file);
    save_number(saver, open->generated);
    save_bytes(saver, open->text.data, open->generated ? open->text.size : 0);
    save_tree_file(saver, object);
}

static void *restore_open_generated(struct restorer *restorer)
{
    bool generated = restore_number(restorer, 1);
    size_t size = 0;
    const void *text = restore_bytes(restorer, SIZE_MAX, &size);
    struct dentry *dentry = restore_dentry(restorer);
    struct inode *inode = dentry->inode;
    restore_require(restorer, inode->ops == &synthetic_inode_ops && !S_ISLNK(inode->mode) &&
                                  !synthetic_node_of(inode)->ops->open);
    struct file *file = restore_by_opening(restorer, dentry);
    struct generated_file *open = CONTAINER_OF(file, struct generated_file, file);
    open->generated = generated;
    synthetic_append(&open->text, text, size);
    return open->text.failed ? NULL : file;
}

const struct object_kind open_generated_kind = {
    .tag = "ogen", .family = &file_family, .save = save_open_generated, .restore = restore_open_generated};
