#include "fs/tree/dentry.h"
#include "fs/notify/notify.h"

#include <string.h>

char *name_copy(struct fs *fs, struct name name)
{
    char *copy = ledger_alloc_raw(fs->ledger, name.length + 1);
    if (copy)
        *(char *)mempcpy(copy, name.text, name.length) = '\0';
    return copy;
}

bool name_is(struct name name, const char *text)
{
    return name.length == strlen(text) && !memcmp(name.text, text, name.length);
}

struct dentry *dentry_create(struct fs *fs, struct dentry *parent, struct name name, struct inode *inode)
{
    struct dentry *dentry = ledger_alloc_raw(fs->ledger, sizeof *dentry);
    char *copy = dentry ? name_copy(fs, name) : NULL;
    if (!copy) {
        ledger_free(fs->ledger, dentry);
        return NULL;
    }
    *dentry = (struct dentry){.refs = REFCOUNT_ONE,
                              .fs = fs,
                              .parent = parent ? dentry_get(parent) : NULL,
                              .inode = inode ? inode_get(inode) : NULL,
                              .name = copy,
                              .length = name.length};
    if (inode && !inode->dentries++)
        inode->home = dentry;
    return dentry;
}

void dentry_put(struct dentry *dentry)
{
    while (dentry && refcount_put(&dentry->refs)) {
        struct dentry *parent = dentry->parent;
        if (dentry->inode && !--dentry->inode->dentries && dentry->deleted)
            notify_inode(dentry->inode, IN_DELETE_SELF);
        if (dentry->inode && dentry->inode->home == dentry)
            dentry->inode->home = NULL;
        inode_put(dentry->inode);
        ledger_free(dentry->fs->ledger, dentry->loss);
        ledger_free(dentry->fs->ledger, dentry->name);
        ledger_free(dentry->fs->ledger, dentry);
        dentry = parent;
    }
}

long dentry_path(const struct dentry *dentry, char *text, size_t capacity)
{
    if (!dentry->parent) {
        const char *whole = dentry->length ? dentry->name : "/";
        return strlen(whole) < capacity ? stpcpy(text, whole) - text : -ENAMETOOLONG;
    }

    const char *suffix = dentry->deleted ? " (deleted)" : "";
    size_t length = strlen(suffix);
    for (const struct dentry *step = dentry; step->parent && length < capacity; step = step->parent)
        length += step->length + 1;
    if (length >= capacity)
        return -ENAMETOOLONG;

    char *start = text + length - strlen(suffix);
    memcpy(start, suffix, strlen(suffix) + 1);
    for (const struct dentry *step = dentry; step->parent; step = step->parent) {
        start -= step->length;
        memcpy(start, step->name, step->length);
        *--start = '/';
    }
    return (long)length;
}
