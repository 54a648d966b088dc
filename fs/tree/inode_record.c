/* The attributes of every inode, and the records of the small kinds. */
#include "fs/tree/record.h"
#include "fs/tree/special.h"
#include "fs/xattr.h"

#include <limits.h>
#include <string.h>

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TIME(member) \
    FIELD_ANY(struct inode, member.tv_sec), FIELD_WITHIN(struct inode, member.tv_nsec, 0, SECOND - 1)
// NOLINTEND(bugprone-macro-parentheses)

static const struct field fields[] = {
    FIELD_WITHIN(struct inode, number, 1, RECORD_COUNTER_MAX),
    FIELD_ANY(struct inode, uid),
    FIELD_ANY(struct inode, gid),
    FIELD_ANY(struct inode, linkable),
    FIELD_ANY(struct inode, fixed),
    FIELD_ANY(struct inode, altered),
    FIELD_ANY(struct inode, over_host),
    TIME(accessed),
    TIME(modified),
    TIME(changed),
    TIME(born),
};

void save_attributes(struct saver *saver, const struct inode *inode)
{
    save_number(saver, inode->mode & ALLPERMS);
    save_fields(saver, inode, fields);
    xattr_save_all(saver, inode);
}

void restore_attributes(struct restorer *restorer, struct inode *inode)
{
    inode->mode = (inode->mode & S_IFMT) | (mode_t)restore_number(restorer, ALLPERMS);
    restore_fields(restorer, inode, fields);
    xattr_restore_all(restorer, inode);
}

static void release_inode(void *inode)
{
    inode_put(inode);
}

const struct object_kind inode_family = {.release = release_inode};

static void save_symlink(struct saver *saver, void *inode)
{
    save_string(saver, symlink_target(inode));
    save_attributes(saver, inode);
}

static void *restore_symlink(struct restorer *restorer)
{
    const char *target = restore_string(restorer, PATH_MAX);
    restore_require(restorer, *target);
    struct inode *inode =
        restore_made(restorer, symlink_create(restorer->fs, (struct name){target, strlen(target)}));
    restore_attributes(restorer, inode);
    return inode;
}

const struct object_kind symlink_kind = {
    .tag = "syml", .family = &inode_family, .save = save_symlink, .restore = restore_symlink};

static void save_node(struct saver *saver, void *object)
{
    const struct inode *inode = object;
    save_number(saver, S_ISFIFO(inode->mode));
    save_attributes(saver, inode);
}

static void *restore_node(struct restorer *restorer)
{
    bool fifo = restore_number(restorer, 1);
    struct inode *inode =
        restore_made(restorer, fifo ? fifo_create(restorer->fs, 0) : socket_node_create(restorer->fs, 0));
    restore_attributes(restorer, inode);
    return inode;
}

const struct object_kind node_kind = {
    .tag = "inod", .family = &inode_family, .save = save_node, .restore = restore_node};
