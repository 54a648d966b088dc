#include "fs/xattr.h"

#include "fs/notify/notify.h"
#include "fs/tree/record.h"

#include <linux/limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/xattr.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct xattr {
    struct tree_node node; /* by the hash of the name */
    size_t name_size, value_size;
    char name[]; /* terminated, and followed by the value */
};

static uint64_t hash_of(const struct inode *inode, const char *name)
{
    return XXH3_64bits_withSeed(name, strlen(name), inode->fs->hash_seed);
}

static struct xattr *find(const struct inode *inode, const char *name)
{
    uint64_t hash = hash_of(inode, name);
    for (struct tree_node *node = tree_find(&inode->xattrs, hash); node && node->key == hash;
         node = tree_next(node)) {
        struct xattr *xattr = CONTAINER_OF(node, struct xattr, node);
        if (!strcmp(xattr->name, name))
            return xattr;
    }
    return NULL;
}

static void discard(struct inode *inode, struct xattr *xattr)
{
    tree_remove(&inode->xattrs, &xattr->node);
    ledger_free(inode->fs->ledger, xattr);
}

static bool starts_with(const char *name, const char *prefix)
{
    return !strncmp(name, prefix, strlen(prefix));
}

/* `mode` is R_OK or W_OK. */
static int permit(const struct inode *inode, const struct caller *caller, const char *name, int mode)
{
    int hidden = mode == W_OK ? -EPERM : -ENODATA;
    if (starts_with(name, "trusted."))
        return hidden;
    if (starts_with(name, "security."))
        return mode == R_OK && inode->magic != TMPFS_MAGIC ? -EOPNOTSUPP : hidden;
    if (starts_with(name, "system."))
        return -EOPNOTSUPP;
    bool users = starts_with(name, "user.");
    if (users && !S_ISREG(inode->mode) && !S_ISDIR(inode->mode))
        return hidden;
    if (users && mode == W_OK && S_ISDIR(inode->mode) && inode->mode & S_ISVTX &&
        !inode_owned_by(inode, caller))
        return -EPERM;
    TRY(inode_permit(inode, caller, mode));
    if (!users || inode->magic != TMPFS_MAGIC)
        return -EOPNOTSUPP;
    return strcmp(name, "user.") ? 0 : -EINVAL;
}

static int note_change(struct dentry *dentry)
{
    inode_mark_changed(dentry->inode);
    notify_dentry(dentry, IN_ATTRIB);
    return 0;
}

static int store(struct inode *inode, const char *name, const void *value, size_t size, int flags)
{
    struct xattr *old = find(inode, name);
    if (flags & (old ? XATTR_CREATE : XATTR_REPLACE))
        return old ? -EEXIST : -ENODATA;
    size_t name_size = strlen(name) + 1;
    if (!ledger_spares(inode->fs->ledger, name_size + size))
        return -ENOSPC;
    struct xattr *xattr = ledger_alloc_raw(inode->fs->ledger, sizeof *xattr + name_size + size);
    if (!xattr)
        return -ENOSPC;
    *xattr = (struct xattr){.name_size = name_size, .value_size = size};
    memcpy(mempcpy(xattr->name, name, name_size), value, size);
    if (old)
        discard(inode, old);
    tree_insert(&inode->xattrs, &xattr->node, hash_of(inode, name));
    return 0;
}

int xattr_set(struct dentry *dentry, struct caller *caller, const char *name, const void *value, size_t size,
              int flags)
{
    TRY(permit(dentry->inode, caller, name, W_OK));
    TRY(store(dentry->inode, name, value, size, flags));
    return note_change(dentry);
}

int xattr_remove(struct dentry *dentry, struct caller *caller, const char *name)
{
    TRY(permit(dentry->inode, caller, name, W_OK));
    struct xattr *xattr = find(dentry->inode, name);
    if (!xattr)
        return -ENODATA;
    discard(dentry->inode, xattr);
    return note_change(dentry);
}

long xattr_get(struct dentry *dentry, struct caller *caller, const char *name, guest_addr out,
               size_t capacity)
{
    TRY(permit(dentry->inode, caller, name, R_OK));
    const struct xattr *xattr = find(dentry->inode, name);
    if (!xattr)
        return -ENODATA;
    if (capacity && capacity < xattr->value_size)
        return -ERANGE;
    if (capacity && xattr->value_size)
        TRY(copy_out(caller, out, xattr->name + xattr->name_size, xattr->value_size));
    return (long)xattr->value_size;
}

long xattr_list(struct dentry *dentry, struct caller *caller, guest_addr out, size_t capacity)
{
    _Static_assert(XATTR_LIST_MAX <= BOUNCE_BYTES, "a list is gathered in the bounce buffer");
    size_t size = 0;
    TREE_FOR_EACH(xattr, &dentry->inode->xattrs, struct xattr, node) {
        if (capacity && size + xattr->name_size > MIN(capacity, XATTR_LIST_MAX))
            return capacity < XATTR_LIST_MAX ? -ERANGE : -E2BIG;
        if (capacity)
            memcpy(dentry->fs->bounce + size, xattr->name, xattr->name_size);
        size += xattr->name_size;
    }
    if (capacity && size)
        TRY(copy_out(caller, out, dentry->fs->bounce, size));
    return (long)size;
}

void xattr_release_all(struct inode *inode)
{
    TREE_FOR_EACH(xattr, &inode->xattrs, struct xattr, node)
        discard(inode, xattr);
}

void xattr_save_all(struct saver *saver, const struct inode *inode)
{
    save_number(saver, inode->xattrs.count);
    TREE_FOR_EACH(xattr, &inode->xattrs, struct xattr, node) {
        save_string(saver, xattr->name);
        save_bytes(saver, xattr->name + xattr->name_size, xattr->value_size);
    }
}

void xattr_restore_all(struct restorer *restorer, struct inode *inode)
{
    for (size_t left = restore_count(restorer, SIZE_MAX), size; left; left--) {
        const char *name = restore_string(restorer, XATTR_NAME_MAX + 1);
        const void *value = restore_bytes(restorer, XATTR_SIZE_MAX, &size);
        restore_try(restorer, store(inode, name, value, size, 0));
    }
}
