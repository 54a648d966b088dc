#include "fs/synthetic.h"
#include "fs/tree/special.h"

#include <fcntl.h>

static struct fs_context *create(struct fs *fs, struct dentry *folder, mode_t umask)
{
    struct fs_context *context = ledger_alloc_raw(fs->ledger, sizeof *context);
    if (context)
        *context = (struct fs_context){REFCOUNT_ONE, fs, dentry_get(folder), umask};
    return context;
}

struct fs_context *fs_context_create(struct fs *fs)
{
    return create(fs, fs->root, S_IWGRP | S_IWOTH);
}

struct fs_context *fs_context_copy(const struct fs_context *context)
{
    return create(context->fs, context->folder, context->umask);
}

struct fs_context *fs_context_get(struct fs_context *context)
{
    refcount_get(&context->refs);
    return context;
}

void fs_context_put(struct fs_context *context)
{
    if (!context || !refcount_put(&context->refs))
        return;
    dentry_put(context->folder);
    ledger_free(context->fs->ledger, context);
}

int fs_context_enter(struct fs_context *context, struct caller *caller, struct dentry *folder)
{
    if (!S_ISDIR(folder->inode->mode))
        return -ENOTDIR;
    TRY(inode_permit(folder->inode, caller, X_OK));
    dentry_replace(&context->folder, dentry_get(folder));
    return 0;
}

int fs_chdir(const struct path_request *request)
{
    AUTO_DENTRY folder = NULL;
    TRY(fs_lookup(request, 0, &folder));
    return fs_context_enter(request->context, request->caller, folder);
}

long fs_context_path(const struct fs_context *context, char *text, size_t capacity)
{
    return context->folder->deleted ? -ENOENT : dentry_path(context->folder, text, capacity);
}

mode_t fs_context_umask(const struct fs_context *context)
{
    return context->umask;
}

mode_t fs_context_set_umask(struct fs_context *context, mode_t mask)
{
    mode_t old = context->umask;
    context->umask = mask & ACCESSPERMS;
    return old;
}

int fs_context_open_folder(const struct fs_context *context, struct file **file)
{
    return path_file_create(context->folder, O_PATH, file);
}

int fs_context_open_root(const struct fs_context *context, struct file **file)
{
    return path_file_create(context->fs->root, O_PATH, file);
}
