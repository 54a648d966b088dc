#include "sentry/memory/stored.h"

#include "base/scope.h"
#include "platform/snapshot.h"
#include "sentry/memory/place.h"

#include <string.h>

#define WINDOW (PAGE_STATES_MAX * PAGE_BYTES)

/* Fewer zero pages than this are kept with their neighbours, since each run costs a mapping. */
enum { ZERO_PAGES_TO_DROP = 8 };

struct scan {
    struct memory *memory;
    bool anonymous;
    run_visitor *visit;
    void *state;
    char *pages;
};

/* Windows are aligned, so that processes which share pages find the same runs. */
static guest_addr window_end(guest_addr start, guest_addr end)
{
    return MIN(start - start % WINDOW + WINDOW, end);
}

static bool is_zero(const char *page)
{
    return !page[0] && memcmp(page, page + 1, PAGE_BYTES - 1) == 0;
}

/* A zero page that was only ever read costs the guest nothing, so it must not come back charged. */
static void drop_zeros(const char *pages, unsigned char *states, size_t count)
{
    for (size_t first = 0, end; first < count; first = end + 1) {
        for (end = first; end < count && is_zero(pages + end * PAGE_BYTES); end++)
            ;
        for (size_t i = first; i < end; i++)
            if (end - first >= ZERO_PAGES_TO_DROP || states[i] == PAGE_SHARED_PRIVATE)
                states[i] = PAGE_ABSENT;
    }
}

/* Moves `*first` to the next run of pages that are there, and gives its length. */
static size_t next_run(const unsigned char *states, size_t count, size_t *first)
{
    while (*first < count && states[*first] == PAGE_ABSENT)
        ++*first;
    const unsigned char *end = memchr(states + *first, PAGE_ABSENT, count - *first);
    return (end ? (size_t)(end - states) : count) - *first;
}

static int scan_window(const struct scan *scan, guest_addr start, guest_addr end)
{
    unsigned char states[PAGE_STATES_MAX];
    size_t count = (end - start) / PAGE_BYTES;
    TRY(space_page_states(scan->memory->space, start, count, states));
    MAP_FOR_EACH(mapping, &scan->memory->map, start, end) {
        struct extent piece = extent_within(&mapping->extent, start, end);
        if (piece.stored)
            memset(states + (piece.start - start) / PAGE_BYTES, PAGE_PRIVATE,
                   extent_size(&piece) / PAGE_BYTES);
    }

    for (size_t first = 0, length; (length = next_run(states, count, &first)); first += length) {
        char *place = scan->pages + first * PAGE_BYTES;
        size_t size = length * PAGE_BYTES;
        if (space_read(scan->memory->space, place, start + first * PAGE_BYTES, size) != size)
            return -EIO;
        if (scan->anonymous)
            drop_zeros(place, states + first, length);
    }
    for (size_t first = 0, length; (length = next_run(states, count, &first)); first += length)
        TRY(scan->visit(scan->state, start + first * PAGE_BYTES, scan->pages + first * PAGE_BYTES,
                        length * PAGE_BYTES));
    return 0;
}

int stored_visit_runs(struct memory *memory, const struct extent *extent, run_visitor *visit, void *state)
{
    AUTO_FREE char *pages = malloc(MIN(extent_size(extent), WINDOW));
    struct scan scan = {memory, !extent->source, visit, state, pages};
    if (!pages)
        return -ENOMEM;
    for (guest_addr start = extent->start; start < extent->end; start = window_end(start, extent->end))
        TRY(scan_window(&scan, start, window_end(start, extent->end)));
    return 0;
}

static const struct mapping *first_restored(const struct map *map, guest_addr start, guest_addr end)
{
    if (map->totals.stored)
        MAP_FOR_EACH(mapping, map, start, end)
            if (mapping->extent.stored)
                return mapping;
    return NULL;
}

int stored_drop(struct memory *memory, guest_addr start, guest_addr end)
{
    for (const struct mapping *mapping; (mapping = first_restored(&memory->map, start, end));) {
        struct extent fresh = extent_within(&mapping->extent, start, end);
        fresh.stored = 0;
        TRY(place_now(memory, &fresh));
        start = fresh.end;
    }
    return 0;
}

struct copy {
    struct space *space;
    guest_addr shift;
};

static int move_run(void *state, guest_addr start, const void *pages, size_t size)
{
    const struct copy *copy = state;
    if (space_write(copy->space, start + copy->shift, pages, size) != size)
        return -ENOMEM;
    /* So that the host never holds the range twice. */
    space_advise(copy->space, start, size, MADV_DONTNEED);
    return space_commit(copy->space);
}

/* Builds it at `aside`, which the map never hears of, and moves it over the original. */
static int rebuild_at(struct memory *memory, const struct extent *extent, guest_addr aside)
{
    struct space *space = memory->space;
    struct extent copy = *extent;
    copy.start = aside;
    copy.end = aside + extent_size(extent);
    place_order(memory, &copy, extent->source ? extent->source->backing.fd : -1);
    TRY(space_commit(space));
    TRY(stored_visit_runs(memory, extent, move_run, &(struct copy){space, aside - extent->start}));
    space_remap(space, aside, extent_size(extent), extent->start, extent_size(extent), 0);
    return space_commit(space);
}

static int rebuild(struct memory *memory, const struct extent *extent)
{
    struct map *map = &memory->map;
    guest_addr aside = (guest_addr)TRY(place_choose(memory, 0, extent_size(extent), false));
    TRY(spare_give_way(memory, aside, aside + extent_size(extent)));
    TRY(map_cut(map, extent->start, extent->end, true));
    struct mapping *whole = mapping_create(map, extent);
    if (!whole)
        return -ENOMEM;

    /* Another thread's store would be lost. */
    struct platform *platform = memory->kernel->platform;
    platform_hold(platform, platform_running_count(platform));
    int error = rebuild_at(memory, extent, aside);
    /* Some of its pages may be gone, and the process must not go on without them. */
    if (error)
        space_signal(memory->space, SIGKILL);
    platform_hold(platform, false);
    map_place(map, whole);
    map_merge(map, extent->start, extent->end);
    return error;
}

int stored_detach(struct memory *memory, guest_addr start, guest_addr end)
{
    for (const struct mapping *mapping; (mapping = first_restored(&memory->map, start, end));) {
        struct extent whole = map_whole(mapping);
        whole = extent_within(&whole, start, end);
        TRY(rebuild(memory, &whole));
        start = whole.end;
    }
    return 0;
}

static uint64_t count_new_pages(struct memory *memory, const struct extent *extent, unsigned char *seen)
{
    uint64_t found = 0, page = extent->stored / PAGE_BYTES;
    for (guest_addr start = extent->start; start < extent->end; start = window_end(start, extent->end)) {
        unsigned char states[PAGE_STATES_MAX];
        size_t count = (window_end(start, extent->end) - start) / PAGE_BYTES;
        if (space_page_states(memory->space, start, count, states))
            break;
        for (size_t i = 0; i < count; i++, page++) {
            unsigned char bit = states[i] == PAGE_ABSENT ? 1 << page % 8 : 0;
            found += (bit & ~seen[page / 8]) != 0;
            seen[page / 8] |= bit;
        }
    }
    return found;
}

uint64_t stored_count_bytes(struct kernel *kernel)
{
    AUTO_FREE unsigned char *seen = calloc(kernel->stored.end / PAGE_BYTES / 8 + 1, 1);
    if (!seen)
        return kernel->stored.end;
    uint64_t pages = 0;
    LIST_FOR_EACH(memory, &kernel->memories, struct memory, link)
        MAP_FOR_EACH(mapping, &memory->map, 0, UINT64_MAX)
            if (mapping->extent.stored)
                pages += count_new_pages(memory, &mapping->extent, seen);
    return pages * PAGE_BYTES;
}
