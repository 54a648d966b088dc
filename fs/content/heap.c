/* File data as a tree of pages, keyed by index. A missing page is a hole, and the bytes of a page beyond
 * the file's size are zero. */
#include "fs/content/content.h"

#include <malloc.h>
#include <string.h>
#include <unistd.h>

/* Freed data is no longer charged, so after this much the allocator has to give it back to the host. */
#define TRIM_BYTES (16 * MIB)

struct page {
    struct tree_node node;
    char bytes[PAGE_BYTES];
};

static struct page *page_from(const struct content *content, uint64_t offset)
{
    return TREE_ENTRY(tree_ceiling(&content->pages, offset / PAGE_BYTES), struct page, node);
}

static struct page *page_after(const struct page *page)
{
    return TREE_ENTRY(tree_next(&page->node), struct page, node);
}

static uint64_t start_of(const struct page *page)
{
    return page->node.key * PAGE_BYTES;
}

static long heap_read(struct content *content, void *to, size_t size, uint64_t offset)
{
    struct page *page = page_from(content, offset);
    for (size_t done = 0, step; done < size; done += step, offset += step) {
        step = MIN(size - done, PAGE_BYTES - offset % PAGE_BYTES);
        if (page && start_of(page) <= offset) {
            memcpy((char *)to + done, page->bytes + offset % PAGE_BYTES, step);
            page = page_after(page);
        } else {
            memset((char *)to + done, 0, step);
        }
    }
    return (long)size;
}

static struct page *page_for_writing(struct content *content, uint64_t offset, bool whole)
{
    struct page *page = TREE_ENTRY(tree_find(&content->pages, offset / PAGE_BYTES), struct page, node);
    if (page)
        return page;
    struct ledger *ledger = content->fs->ledger;
    page = ledger_spares(ledger, sizeof *page) ? ledger_alloc_raw(ledger, sizeof *page) : NULL;
    if (!page)
        return NULL;
    memset(page, 0, whole ? sizeof page->node : sizeof *page);
    tree_insert(&content->pages, &page->node, offset / PAGE_BYTES);
    return page;
}

static long heap_write(struct content *content, const void *from, size_t size, uint64_t offset)
{
    for (size_t done = 0, step; done < size; done += step, offset += step) {
        step = MIN(size - done, PAGE_BYTES - offset % PAGE_BYTES);
        struct page *page = page_for_writing(content, offset, step == PAGE_BYTES);
        if (!page)
            return done ? (long)done : -ENOSPC;
        memcpy(page->bytes + offset % PAGE_BYTES, (const char *)from + done, step);
        content->size = MAX(content->size, offset + step);
    }
    return (long)size;
}

static void free_page(struct content *content, struct page *page)
{
    struct fs *fs = content->fs;
    tree_remove(&content->pages, &page->node);
    ledger_free(fs->ledger, page);
    fs->freed_bytes += PAGE_BYTES;
}

static int heap_punch(struct content *content, uint64_t offset, uint64_t end)
{
    for (struct page *page = page_from(content, offset), *next; page && start_of(page) < end; page = next) {
        next = page_after(page);
        uint64_t first = MAX(offset, start_of(page)) - start_of(page);
        uint64_t last = MIN(end - start_of(page), PAGE_BYTES);
        if (last - first == PAGE_BYTES)
            free_page(content, page);
        else
            memset(page->bytes + first, 0, last - first);
    }
    if (content->fs->freed_bytes >= TRIM_BYTES) {
        malloc_trim(0);
        content->fs->freed_bytes = 0;
    }
    return 0;
}

static int heap_resize(struct content *content, uint64_t size)
{
    if (size < content->size)
        heap_punch(content, size, UINT64_MAX);
    content->size = size;
    return 0;
}

static long heap_seek(struct content *content, uint64_t offset, int whence)
{
    struct page *page = page_from(content, offset);
    if (whence == SEEK_DATA)
        return page ? (long)MAX(offset, start_of(page)) : -ENXIO;
    for (; page && start_of(page) <= offset; page = page_after(page))
        offset = start_of(page) + PAGE_BYTES;
    return (long)MIN(offset, content->size);
}

static uint64_t heap_footprint(struct content *content)
{
    return content->pages.count * PAGE_BYTES;
}

static void heap_release(struct content *content)
{
    heap_punch(content, 0, UINT64_MAX);
}

const struct content_ops heap_content_ops = {heap_read, heap_write,     heap_resize, heap_punch,
                                             heap_seek, heap_footprint, heap_release};

struct content heap_content(struct fs *fs)
{
    return (struct content){.ops = &heap_content_ops, .fs = fs, .pages = {0}};
}
