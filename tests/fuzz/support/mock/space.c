/* An emulated address space: regions, and the private pages that have been written. It panics when the sentry
 * touches or changes what it has not mapped, since the two maps then differ. */
#include "base/panic.h"
#include "base/scope.h"
#include "platform/snapshot.h"
#include "tests/fuzz/support/mock/clock.h"
#include "tests/fuzz/support/mock/platform.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* In all spaces. Past it a write fails, which keeps a run short. */
enum { MAX_PAGES = 512 };

struct region {
    struct tree_node node; /* by start */
    guest_addr end;
    int protection, fd;
    uint64_t offset;
    bool shared, dont_fork;
};

struct page {
    struct tree_node node; /* by address */
    char bytes[PAGE_BYTES];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `item` */
#define EACH_IN(item, tree, type, start, end)                                        \
    for (type *item = TREE_ENTRY(tree_ceiling(tree, start), type, node), *following; \
         item && item->node.key < (end) &&                                           \
         (following = TREE_ENTRY(tree_next(&item->node), type, node), true);         \
         item = following)
/* NOLINTEND(bugprone-macro-parentheses) */

static struct region *region_at(struct space *space, guest_addr address)
{
    struct region *region = TREE_ENTRY(tree_floor(&space->regions, address), struct region, node);
    return region && address < region->end ? region : NULL;
}

static struct region *mapped_region_at(struct space *space, guest_addr address)
{
    struct region *region = region_at(space, address);
    if (!region)
        panic("the sentry has not mapped %#lx", address);
    return region;
}

/* Maps from `start` to `end` what `model` has from `skipped` bytes on. */
static void add_region(struct space *space, const struct region *model, uint64_t skipped, guest_addr start,
                       guest_addr end)
{
    struct region *region = malloc(sizeof *region);
    ASSERT(region);
    *region = *model;
    region->node = (struct tree_node){0};
    region->end = end;
    region->offset += skipped;
    region->fd = model->fd < 0 ? -1 : fcntl(model->fd, F_DUPFD_CLOEXEC, 0);
    ASSERT(model->fd < 0 || region->fd >= 0);
    tree_insert(&space->regions, &region->node, start);
}

static void split(struct space *space, guest_addr address)
{
    struct region *region = region_at(space, address);
    if (!region || region->node.key == address)
        return;
    add_region(space, region, address - region->node.key, address, region->end);
    region->end = address;
}

static void isolate(struct space *space, guest_addr start, size_t size)
{
    guest_addr limit = platform_address_limit(space->platform);
    ASSERT(start % PAGE_BYTES == 0 && size % PAGE_BYTES == 0 && start <= limit && size <= limit - start);
    split(space, start);
    split(space, start + size);
}

static void isolate_mapped(struct space *space, guest_addr start, size_t size)
{
    isolate(space, start, size);
    for (guest_addr next = start; next < start + size;)
        next = mapped_region_at(space, next)->end;
}

static struct page *add_page(struct space *space, guest_addr address, const char *bytes)
{
    struct page *page = calloc(1, sizeof *page);
    ASSERT(page);
    memcpy(page->bytes, bytes, PAGE_BYTES);
    tree_insert(&space->pages, &page->node, address);
    space->platform->pages++;
    return page;
}

static void drop_pages(struct space *space, guest_addr start, size_t size)
{
    EACH_IN(page, &space->pages, struct page, start, start + size)
    {
        tree_remove(&space->pages, &page->node);
        space->platform->pages--;
        free(page);
    }
}

int space_create(struct platform *platform, struct space **space)
{
    *space = ledger_alloc(platform->ledger, sizeof **space);
    if (!*space)
        return -ENOMEM;
    (*space)->platform = platform;
    platform->spaces++;
    return 0;
}

int space_fork(struct space *parent, struct space **result)
{
    TRY(space_create(parent->platform, result));
    TREE_FOR_EACH(region, &parent->regions, struct region, node) {
        if (region->dont_fork)
            continue;
        add_region(*result, region, 0, region->node.key, region->end);
        EACH_IN(page, &parent->pages, struct page, region->node.key, region->end)
        add_page(*result, page->node.key, page->bytes);
    }
    return 0;
}

void space_destroy(struct space *space)
{
    space_unmap(space, 0, platform_address_limit(space->platform));
    space->platform->spaces--;
    ledger_free(space->platform->ledger, space);
}

void space_unmap(struct space *space, guest_addr start, size_t size)
{
    isolate(space, start, size);
    drop_pages(space, start, size);
    EACH_IN(region, &space->regions, struct region, start, start + size)
    {
        tree_remove(&space->regions, &region->node);
        scope_close(&region->fd);
        free(region);
    }
}

void space_map(struct space *space, guest_addr start, size_t size, int protection, int flags, int fd,
               uint64_t offset)
{
    ASSERT(size && start >= GUEST_ADDRESS_MIN);
    space_unmap(space, start, size);
    struct region model = {.protection = protection,
                           .fd = flags & MAP_ANONYMOUS ? -1 : fd,
                           .offset = offset,
                           .shared = flags & MAP_SHARED};
    add_region(space, &model, 0, start, start + size);
}

void space_protect(struct space *space, guest_addr start, size_t size, int protection)
{
    isolate_mapped(space, start, size);
    EACH_IN(region, &space->regions, struct region, start, start + size)
    region->protection = protection;
}

void space_remap(struct space *space, guest_addr from, size_t size, guest_addr to, size_t new_size, int flags)
{
    isolate_mapped(space, from, size);
    if (to == from && new_size <= size) {
        space_unmap(space, from + new_size, size - new_size);
        return;
    }
    size_t kept = to == from ? size : 0;
    space_unmap(space, to + kept, new_size - kept);
    struct region *source = mapped_region_at(space, from);
    add_region(space, source, from + kept - source->node.key, to + kept, to + new_size);
    if (to == from)
        return;
    EACH_IN(page, &space->pages, struct page, from, from + MIN(size, new_size))
    add_page(space, to + page->node.key - from, page->bytes);
    (flags & MREMAP_DONTUNMAP ? drop_pages : space_unmap)(space, from, size);
}

void space_advise(struct space *space, guest_addr start, size_t size, int advice)
{
    isolate_mapped(space, start, size);
    if (advice == MADV_DONTNEED)
        drop_pages(space, start, size);
    if (advice == MADV_DONTFORK || advice == MADV_DOFORK)
        EACH_IN(region, &space->regions, struct region, start, start + size)
    region->dont_fork = advice == MADV_DONTFORK;
}

void space_withdraw(struct space *space, guest_addr start, size_t size)
{
    isolate_mapped(space, start, size);
    space_unmap(space, start, size);
}

void space_populate(struct space *space, guest_addr start, size_t size)
{
    isolate_mapped(space, start, size);
}

int space_commit(struct space *space)
{
    return 0;
}

static struct page *page_at(struct space *space, guest_addr address)
{
    return TREE_ENTRY(tree_find(&space->pages, PAGE_DOWN(address)), struct page, node);
}

static off_t file_offset(const struct region *region, guest_addr address)
{
    return (off_t)(region->offset + address - region->node.key);
}

/* How many bytes of the page exist: none past the end of a file. The rest are zeros. */
static size_t load_page(const struct region *region, guest_addr address, char bytes[PAGE_BYTES])
{
    memset(bytes, 0, PAGE_BYTES);
    if (region->fd < 0)
        return PAGE_BYTES;
    long size = pread(region->fd, bytes, PAGE_BYTES, file_offset(region, PAGE_DOWN(address)));
    return (size_t)MAX(size, 0);
}

static bool read_in_page(struct space *space, void *to, guest_addr from, size_t size)
{
    const struct region *region = mapped_region_at(space, from);
    const struct page *page = page_at(space, from);
    char bytes[PAGE_BYTES];
    if (!page && !load_page(region, from, bytes))
        return false;
    memcpy(to, (page ? page->bytes : bytes) + from % PAGE_BYTES, size);
    return true;
}

static bool write_in_page(struct space *space, guest_addr to, const void *from, size_t size)
{
    const struct region *region = mapped_region_at(space, to);
    struct page *page = page_at(space, to);
    if (!page) {
        char bytes[PAGE_BYTES];
        size_t present = load_page(region, to, bytes);
        if (!present || space->platform->pages >= MAX_PAGES)
            return false;
        size_t inside = MIN(size, present - MIN(present, to % PAGE_BYTES));
        if (region->shared && region->fd >= 0)
            return pwrite(region->fd, from, inside, file_offset(region, to)) >= 0;
        page = add_page(space, PAGE_DOWN(to), bytes);
    }
    memcpy(page->bytes + to % PAGE_BYTES, from, size);
    return true;
}

size_t space_read(struct space *space, void *to, guest_addr from, size_t size)
{
    size_t done = 0;
    for (size_t part; done < size; done += part) {
        part = MIN(size - done, PAGE_BYTES - (from + done) % PAGE_BYTES);
        if (!read_in_page(space, (char *)to + done, from + done, part))
            break;
    }
    return done;
}

size_t space_write(struct space *space, guest_addr to, const void *from, size_t size)
{
    size_t done = 0;
    for (size_t part; done < size; done += part) {
        part = MIN(size - done, PAGE_BYTES - (to + done) % PAGE_BYTES);
        if (!write_in_page(space, to + done, (const char *)from + done, part))
            break;
    }
    return done;
}

size_t space_fill(struct space *space, guest_addr to, int pipe, size_t size)
{
    size_t done = 0;
    char bytes[PAGE_BYTES];
    for (long part; done < size && (part = read(pipe, bytes, MIN(size - done, sizeof bytes))) > 0;) {
        space_write(space, to + done, bytes, (size_t)part);
        done += (size_t)part;
    }
    return done;
}

bool mock_space_writable(struct space *space, guest_addr address)
{
    const struct region *region = region_at(space, address);
    return region && region->protection & PROT_WRITE;
}

int space_residency(struct space *space, guest_addr start, size_t pages, unsigned char *resident)
{
    for (size_t i = 0; i < pages; i++)
        resident[i] = page_at(space, start + i * PAGE_BYTES) != NULL;
    return 0;
}

int space_usage(struct space *space, struct space_usage *usage)
{
    uint64_t bytes = space->pages.count * PAGE_BYTES;
    *usage =
        (struct space_usage){.minor_faults = space->pages.count, .anonymous = bytes, .peak_resident = bytes};
    return 0;
}

int space_recent_usage(struct space *space, struct space_usage *usage)
{
    return space_usage(space, usage);
}

int64_t space_proportional_size(struct space *space)
{
    return (int64_t)(space->pages.count * PAGE_BYTES);
}

nanoseconds space_cpu_clock(struct space *space)
{
    return mock_clock_elapsed();
}

void space_set_account(struct space *space, uint64_t account)
{
}

void space_refine_cpu(struct space *space)
{
}

uint64_t space_count_mappings(struct space *space)
{
    return space->regions.count;
}

int space_page_states(struct space *space, guest_addr start, size_t pages, unsigned char *states)
{
    for (size_t i = 0; i < pages; i++)
        states[i] = tree_find(&space->pages, start + i * PAGE_BYTES) ? PAGE_PRIVATE : PAGE_ABSENT;
    return 0;
}

size_t space_save_trampolines(struct space *space, char bytes[TRAMPOLINE_AREA_BYTES])
{
    return 0;
}

int space_restore_trampolines(struct space *space, const void *bytes, size_t size)
{
    return 0;
}

bool platform_code_lasts(const struct platform *platform, guest_addr address)
{
    return true;
}

struct processor_traits platform_traits(const struct platform *platform)
{
    return (struct processor_traits){.vector_size = platform->vectors.size};
}
