/* madvise and msync. Both go through a range mapping by mapping, stop at one that refuses, and report
 * holes only after they have served the rest. */
#include "fs/paths.h"
#include "sentry/memory/change.h"

#include <fcntl.h>

enum { MADV_DONTNEED_EVEN_LOCKED = 24 };

enum requirement { ANY_MAPPING = 0, UNLOCKED = 1, ANONYMOUS = 2, SHARED_WRITABLE = 4 };

struct advice {
    int number;
    unsigned needs;
    int host; /* what the host is told, if anything */
    unsigned clears, sets;
};

/* Rows with no effect are hints about what the sandbox does not have: read-ahead, swap, core files, page
 * merging and huge pages. Linux accepts them too when those are switched off. */
static const struct advice known_advice[] = {
    {.number = MADV_DONTNEED, .needs = UNLOCKED, .host = MADV_DONTNEED},
    /* Freed at once, since pages that the host has not yet taken would count against the budget. */
    {.number = MADV_FREE, .needs = UNLOCKED | ANONYMOUS, .host = MADV_DONTNEED},
    {.number = MADV_DONTNEED_EVEN_LOCKED, .host = MADV_DONTNEED},
    {.number = MADV_REMOVE, .needs = UNLOCKED | SHARED_WRITABLE},
    {.number = MADV_DONTFORK, .host = MADV_DONTFORK, .sets = MAPPING_DONT_FORK},
    {.number = MADV_DOFORK, .host = MADV_DOFORK, .clears = MAPPING_DONT_FORK},
    {.number = MADV_WIPEONFORK, .needs = ANONYMOUS, .host = MADV_WIPEONFORK, .sets = MAPPING_WIPE_ON_FORK},
    {.number = MADV_KEEPONFORK, .host = MADV_KEEPONFORK, .clears = MAPPING_WIPE_ON_FORK},
    {.number = MADV_COLD, .needs = UNLOCKED},
    {.number = MADV_PAGEOUT, .needs = UNLOCKED},
    {.number = MADV_NORMAL},
    {.number = MADV_RANDOM},
    {.number = MADV_SEQUENTIAL},
    {.number = MADV_WILLNEED},
    {.number = MADV_DONTDUMP},
    {.number = MADV_DODUMP},
    {.number = MADV_MERGEABLE},
    {.number = MADV_UNMERGEABLE},
    {.number = MADV_HUGEPAGE},
    {.number = MADV_NOHUGEPAGE},
};

static const struct advice *find_advice(int number)
{
    for (size_t i = 0; i < COUNT_OF(known_advice); i++)
        if (known_advice[i].number == number)
            return &known_advice[i];
    return NULL;
}

static int check_mapping(const struct extent *extent, unsigned needs)
{
    if ((needs & UNLOCKED) && (extent->flags & MAPPING_LOCKED))
        return -EINVAL;
    if ((needs & ANONYMOUS) && (extent->source || (extent->flags & MAPPING_VDSO)))
        return -EINVAL;
    if (!(needs & SHARED_WRITABLE))
        return 0;
    if (!extent->source)
        return -EINVAL;
    return (extent->flags & MAPPING_SHARED) && extent->source->backing.may_write ? 0 : -EACCES;
}

/* Moves `*end` back to the first mapping that refuses, and returns its error. */
static int find_refusal(const struct map *map, guest_addr start, guest_addr *end, unsigned needs)
{
    MAP_FOR_EACH(mapping, map, start, *end) {
        int error = check_mapping(&mapping->extent, needs);
        if (error) {
            *end = MAX(start, mapping->extent.start);
            return error;
        }
    }
    return 0;
}

static int punch_holes(const struct map *map, guest_addr start, guest_addr end)
{
    MAP_FOR_EACH(mapping, map, start, end) {
        struct extent part = extent_within(&mapping->extent, start, end);
        TRY(fs_allocate(part.source->file, NULL, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                        (off_t)part.offset, (off_t)extent_size(&part)));
    }
    return 0;
}

/* One host call for each run of mapped pages. */
static int advise_host(struct memory *memory, guest_addr start, guest_addr end, int advice)
{
    const struct mapping *run = map_first_in(&memory->map, start, end);
    if (!run)
        return 0;
    while (run) {
        guest_addr run_start = MAX(start, run->extent.start);
        guest_addr run_end = map_first_hole(&memory->map, run_start, end);
        space_advise(memory->space, run_start, run_end - run_start, advice);
        run = map_first_in(&memory->map, run_end, end);
    }
    return space_commit(memory->space);
}

static int apply_advice(struct memory *memory, guest_addr start, guest_addr end, const struct advice *advice)
{
    if (advice->number == MADV_REMOVE)
        return punch_holes(&memory->map, start, end);
    if (advice->host == MADV_DONTNEED)
        TRY(stored_drop(memory, start, end));
    if (advice->host == MADV_WIPEONFORK)
        TRY(stored_detach(memory, start, end));
    /* In this order, a failure leaves a child's map with less than its host process has, never more. */
    if (advice->sets)
        TRY(memory_mark(memory, start, end, 0, advice->sets));
    if (advice->host)
        TRY(advise_host(memory, start, end, advice->host));
    return advice->clears ? memory_mark(memory, start, end, advice->clears, 0) : 0;
}

int memory_advise(struct memory *memory, guest_addr start, size_t size, int advice)
{
    const struct advice *known = find_advice(advice);
    guest_addr end = 0;
    if (!known)
        return -EINVAL;
    TRY(page_range_end(start, size, &end));
    int refusal = find_refusal(&memory->map, start, &end, known->needs);
    TRY(apply_advice(memory, start, end, known));
    if (refusal)
        return refusal;
    return map_first_hole(&memory->map, start, end) < end ? -ENOMEM : 0;
}

/* A writable file lives in memory, and a mapping shows its very pages, so there is never anything to write.
 */
int memory_sync(struct memory *memory, guest_addr start, size_t size, int flags)
{
    guest_addr end = start + PAGE_UP(size);
    if ((flags & ~(MS_ASYNC | MS_INVALIDATE | MS_SYNC)) || ((flags & MS_ASYNC) && (flags & MS_SYNC)) ||
        start % PAGE_BYTES)
        return -EINVAL;
    if (end < start)
        return -ENOMEM;
    if ((flags & MS_INVALIDATE) && find_refusal(&memory->map, start, &end, UNLOCKED))
        return -EBUSY;
    return map_first_hole(&memory->map, start, end) < end ? -ENOMEM : 0;
}
