/* Where the pages of a mapped regular file come from. */
#include "fs/host/file.h"
#include "fs/tree/regular.h"

#include <fcntl.h>

/* Each memfd costs the sentry a descriptor, so small ones that have long been idle go back to the heap.
 * The ledger bounds the number of large ones. */
enum { MAX_IDLE_MEMFDS = 128, SMALL_FILE_BYTES = 1 * MIB };

void regular_forget_memfd(struct regular *regular)
{
    regular->inode.fs->idle_memfd_count -= list_linked(&regular->link) && !regular->mappings;
    list_remove(&regular->link);
}

static void retire(struct regular *regular)
{
    struct content *content = &regular->content;
    regular_forget_memfd(regular);
    uint64_t footprint = content->ops->footprint(content);
    if (footprint <= SMALL_FILE_BYTES && 2 * footprint <= ledger_room(content->fs->ledger))
        content_move(content, heap_content(content->fs), content->size);
}

static void become_idle(struct regular *regular)
{
    struct fs *fs = regular->inode.fs;
    list_append(&fs->idle_memfds, &regular->link);
    if (++fs->idle_memfd_count > MAX_IDLE_MEMFDS)
        retire(LIST_FIRST_OF(&fs->idle_memfds, struct regular, link));
}

int regular_use_memfd(struct regular *regular)
{
    struct content *content = &regular->content;
    if (content->ops == &memfd_content_ops)
        return 0;
    if (content->ops == &host_content_ops)
        TRY(host_content_open(content));
    struct content fresh;
    TRY(memfd_content(content->fs, &fresh));
    TRY(content_move(content, fresh, content->size));
    become_idle(regular);
    return 0;
}

void regular_notice_stores(struct regular *regular)
{
    if (!regular->writable_mappings)
        return;
    struct inode *inode = &regular->inode;
    struct timespec stored = memfd_content_modified(&regular->content);
    if (time_later(stored, regular->last_store) && time_later(stored, inode->changed))
        inode->modified = inode->changed = stored;
    regular->last_store = stored;
}

int regular_map(struct file *file, bool shared, bool writable, struct backing *backing)
{
    struct regular *regular = regular_of_file(file);
    bool sealed =
        regular->restoring && writable ? regular->seals & F_SEAL_WRITE : regular_write_sealed(regular);
    if (shared && writable && sealed)
        return -EPERM;
    *backing = (struct backing){.object = regular, .may_write = shared && file_writable(file) && !sealed};
    inode_mark_accessed(&regular->inode);

    /* A shared mapping has to see later writes, so a file that the guest can change is copied up first. */
    if (regular->content.ops == &host_content_ops &&
        (!shared || (regular->inode.fixed && !backing->may_write))) {
        backing->fd = TRY(host_file_pin(regular->host));
        return 0;
    }

    /* So waking copies no library that the guest installed, and the sandboxes from one snapshot share it. */
    if (regular->restoring && !shared && !file_writable(file) &&
        stored_content_locate(&regular->content, backing))
        return 0;

    int result = regular_use_memfd(regular);
    if (result)
        return result == -ENOSPC ? -ENOMEM : result;
    regular_forget_memfd(regular);
    list_append(&regular->inode.fs->mapped_files, &regular->link);
    regular->mappings++;
    regular->inode.fs->version++;
    if (backing->may_write && !regular->writable_mappings)
        regular->last_store = memfd_content_modified(&regular->content);
    regular->writable_mappings += backing->may_write;
    regular->inode.altered |= backing->may_write;
    backing->fd = regular->content.memfd.fd;
    return 0;
}

void regular_unmap(struct file *file, const struct backing *backing)
{
    struct regular *regular = regular_of_file(file);
    if (backing->start)
        return;
    if (regular->host && regular->host->fd == backing->fd) {
        host_file_unpin(regular->host);
        return;
    }
    regular_notice_stores(regular);
    regular->writable_mappings -= backing->may_write;
    if (--regular->mappings)
        return;
    list_remove(&regular->link);
    regular->content.ops->footprint(&regular->content);
    become_idle(regular);
}

void fs_resample(struct fs *fs)
{
    LIST_FOR_EACH(regular, &fs->mapped_files, struct regular, link)
        regular->content.ops->footprint(&regular->content);
}
