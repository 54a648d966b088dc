/* Open generated files and folders. */
#include "fs/synthetic/node.h"
#include "fs/tree/folder.h"
#include "fs/tree/record.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

struct synthetic_listing {
    struct file *file;
    directory_visitor *visit;
    void *state;
    bool full;
};

static const struct synthetic_node *node_of(const struct file *file)
{
    return synthetic_node_of(file->dentry->inode);
}

static long read_text(struct file *file, struct io *io, int64_t *position)
{
    struct generated_file *open = CONTAINER_OF(file, struct generated_file, file);
    if (!open->generated || *position == 0) {
        open->generated = false;
        TRY(synthetic_generate(node_of(file), io->caller, &open->text));
        open->generated = true;
    }
    size_t offset = (size_t)*position;
    if (offset >= open->text.size)
        return 0;
    long given = TRY(io_give(io, open->text.data + offset, open->text.size - offset));
    *position += given;
    return given;
}

static long write_text(struct file *file, struct io *io, int64_t *position)
{
    const struct synthetic_node *node = node_of(file);
    if (!node->ops->store)
        return -EINVAL;
    char data[PAGE_BYTES + 1];
    long size = TRY(io_take(io, data, PAGE_BYTES));
    data[size] = '\0';
    TRY(node->ops->store(node, io->caller, data, (size_t)size));
    return size;
}

static void release_text(struct file *file)
{
    struct generated_file *open = CONTAINER_OF(file, struct generated_file, file);
    ledger_free(open->text.ledger, open->text.data);
    tree_file_release(file);
}

bool synthetic_emit(struct synthetic_listing *listing, const char *name, const struct synthetic_node *node,
                    int64_t position)
{
    int64_t next = position + FOLDER_FIRST_POSITION + 1;
    if (listing->full || next <= listing->file->position)
        return !listing->full;
    listing->full = !listing->visit(listing->state, name, strlen(name), synthetic_inode_number(node),
                                    IFTODT(node->mode), next);
    if (!listing->full)
        listing->file->position = next;
    return !listing->full;
}

static int list(struct file *file, struct caller *caller, directory_visitor *visit, void *state)
{
    const struct synthetic_node *node = node_of(file);
    if (!folder_list_dots(file, visit, state) || !node->ops->list)
        return 0;
    struct synthetic_listing listing = {file, visit, state, false};
    return node->ops->list(node, caller, file->position - FOLDER_FIRST_POSITION, &listing);
}

const struct synthetic_node *synthetic_file_node(const struct file *file)
{
    return file->ops->release == release_text ? node_of(file) : NULL;
}

int synthetic_open(struct dentry *dentry, struct caller *caller, int flags, struct file **file)
{
    static const struct file_ops text_ops = {.kind = &open_generated_kind,
                                             .seekable = true,
                                             .read = read_text,
                                             .write = write_text,
                                             .seek = folder_file_seek,
                                             .stat = tree_file_stat,
                                             .release = release_text};
    static const struct file_ops folder_ops = {.kind = &open_generated_kind,
                                               .seekable = true,
                                               .seek = folder_file_seek,
                                               .stat = tree_file_stat,
                                               .list = list,
                                               .release = release_text};

    const struct synthetic_node *node = synthetic_node_of(dentry->inode);
    if (node->ops->open)
        return node->ops->open(node, caller, flags, file);
    struct generated_file *open =
        tree_file_create(dentry, sizeof *open, S_ISDIR(node->mode) ? &folder_ops : &text_ops, flags);
    if (!open)
        return -ENOMEM;
    open->text.ledger = dentry->fs->ledger;
    *file = &open->file;
    return 0;
}
