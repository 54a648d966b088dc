#include "fs/synthetic/node.h"

#include "fs/tree/folder.h"
#include "fs/tree/record.h"
#include "fs/tree/special.h"
#include "fs/tree/walk.h"

#include <limits.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The size that Linux gives for a link to an open file. */
enum { MAGIC_LINK_BYTES = 64 };

/* Pointers count as distances within the program, so that the number tells nothing of its address. */
uint64_t synthetic_inode_number(const struct synthetic_node *node)
{
    uintptr_t origin = (uintptr_t)synthetic_inode_number;
    int64_t key[] = {(int64_t)((uintptr_t)node->ops - origin),
                     node->row ? (int64_t)((uintptr_t)node->row - origin) : 0, node->ids[0], node->ids[1],
                     node->ids[2]};
    return XXH3_64bits(key, sizeof key) >> 16 | (uint64_t)1 << 48;
}

int synthetic_generate(const struct synthetic_node *node, struct caller *caller, struct synthetic_text *text)
{
    text->size = 0;
    text->failed = false;
    TRY(node->ops->generate ? node->ops->generate(node, caller, text) : -EINVAL);
    return text->failed ? -ENOMEM : 0;
}

static int jump(struct inode *link, struct caller *caller, struct file **file)
{
    const struct synthetic_node *node = synthetic_node_of(link);
    return node->ops->jump(node, caller, file);
}

static int stat_node(struct inode *inode, struct stat *stat)
{
    stat->st_size = S_ISLNK(inode->mode) ? MAGIC_LINK_BYTES : 0;
    stat->st_blksize = KIB;
    return 0;
}

static int look_up(struct dentry *folder, const struct lookup *lookup, struct dentry **found);

const struct inode_ops synthetic_inode_ops = {.dentry_kind = &generated_kind,
                                              .open = synthetic_open,
                                              .stat = stat_node,
                                              .lookup = look_up,
                                              .jump = jump};

static int make_link(struct fs *fs, const struct synthetic_node *node, struct caller *caller,
                     struct inode **inode)
{
    struct synthetic_text text = {.ledger = fs->ledger};
    int result = synthetic_generate(node, caller, &text);
    if (!result && (!text.size || text.size >= PATH_MAX))
        result = -ENOENT;
    if (!result)
        *inode = symlink_create(fs, (struct name){text.data, text.size});
    ledger_free(fs->ledger, text.data);
    return result;
}

static mode_t mode_of(const struct synthetic_node *node, struct caller *caller)
{
    AUTO_FILE file = NULL;
    if (!caller || node->mode != (S_IFLNK | S_IRWXU) || !node->ops->jump ||
        node->ops->jump(node, caller, &file))
        return node->mode;
    return S_IFLNK | (file_readable(file) ? S_IRUSR | S_IXUSR : 0) |
           (file_writable(file) ? S_IWUSR | S_IXUSR : 0);
}

static int make_inode(struct fs *fs, const struct synthetic_node *node, struct caller *caller,
                      struct inode **made)
{
    struct inode *inode = NULL;
    if (S_ISLNK(node->mode) && !node->ops->jump)
        TRY(make_link(fs, node, caller, &inode));
    else
        inode = inode_create(fs, sizeof(struct synthetic_inode), &synthetic_inode_ops, mode_of(node, caller));
    if (!inode)
        return -ENOMEM;
    if (inode->ops == &synthetic_inode_ops)
        CONTAINER_OF(inode, struct synthetic_inode, inode)->node = *node;
    inode->number = synthetic_inode_number(node);
    inode->uid = inode->gid = node->uid;
    inode->fixed = true;
    inode->accessed = inode->modified = inode->changed = fs->root->inode->born;
    *made = inode;
    return 0;
}

static struct synthetic_node child_of(const struct synthetic_node *parent)
{
    struct synthetic_node node = {.owner = parent->owner};
    memcpy(node.ids, parent->ids, sizeof node.ids);
    return node;
}

int synthetic_recall(struct inode *folder, const char *name, struct inode **inode)
{
    const struct synthetic_node *parent = synthetic_node_of(folder);
    struct synthetic_node node = child_of(parent);
    TRY(parent->ops->recall ? parent->ops->recall(parent, name, &node) : -ENOENT);
    return S_ISLNK(node.mode) && !node.ops->jump ? -ENOENT : make_inode(folder->fs, &node, NULL, inode);
}

static int look_up(struct dentry *folder, const struct lookup *lookup, struct dentry **found)
{
    const struct synthetic_node *parent = synthetic_node_of(folder->inode);
    char name[NAME_MAX + 1];
    *(char *)mempcpy(name, lookup->name.text, lookup->name.length) = '\0';
    struct synthetic_node node = child_of(parent);
    TRY(parent->ops->lookup ? parent->ops->lookup(parent, lookup->caller, name, &node) : -ENOENT);

    AUTO_INODE inode = NULL;
    TRY(make_inode(folder->fs, &node, lookup->caller, &inode));
    inode->magic = folder->inode->magic;
    inode->links = 1;
    *found = dentry_create(folder->fs, folder, lookup->name, inode);
    return *found ? 0 : -ENOMEM;
}

int fs_graft(const struct path_request *request, const struct synthetic_node *root, long magic)
{
    struct walk walk = walk_begin(request, 0);
    AUTO_PLACE place = {0};
    TRY(walk_to_parent(&walk, request, &place));
    if (!place_is_name(&place) || !folder_of(place.folder))
        return -EINVAL;
    TRY(walk_look(&walk, &place));

    AUTO_INODE inode = NULL;
    TRY(make_inode(walk.fs, root, request->caller, &inode));
    inode->magic = (uint32_t)magic;
    if (place.found) {
        folder_clear(place.found);
        folder_remove(place.found);
    }
    if (!folder_add(place.folder, place.name, inode))
        return -ENOMEM;
    inode->links = 1;
    return 0;
}
