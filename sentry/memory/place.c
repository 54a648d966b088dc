#include "sentry/memory/place.h"

int page_range_end(guest_addr start, size_t size, guest_addr *end)
{
    *end = start + PAGE_UP(size);
    return start % PAGE_BYTES || PAGE_UP(size) < size || *end < start ? -EINVAL : 0;
}

int place_check_fixed(const struct memory *memory, guest_addr start, uint64_t size)
{
    guest_addr limit = platform_address_limit(memory->kernel->platform);
    if (size > limit || start > limit - size)
        return -ENOMEM;
    if (start % PAGE_BYTES)
        return -EINVAL;
    return start < GUEST_ADDRESS_MIN ? -EPERM : 0;
}

static bool hint_is_free(const struct memory *memory, guest_addr hint, uint64_t size)
{
    if (place_check_fixed(memory, hint, size))
        return false;
    const struct mapping *next = map_first_in(&memory->map, hint, hint + size + STACK_GUARD);
    return !next || (next->extent.start >= hint + size && !(next->extent.flags & MAPPING_GROWS_DOWN));
}

long place_choose(const struct memory *memory, guest_addr hint, uint64_t size, bool low)
{
    guest_addr start = MAX(PAGE_DOWN(hint), GUEST_ADDRESS_MIN);
    if (PAGE_DOWN(hint) && hint_is_free(memory, start, size) && (!low || start + size <= 2 * GIB))
        return (long)start;
    start = low ? map_find_room(&memory->map, GIB, 2 * GIB, size)
                : map_find_room(&memory->map, GUEST_ADDRESS_MIN, memory->layout.mmap_top, size);
    return start ? (long)start : -ENOMEM;
}

uint64_t place_data_limit(const struct rlimit *limits)
{
    /* A soft limit of 0 is how Valgrind stops brk alone, and Linux then goes by the hard one. */
    const struct rlimit *limit = &limits[RLIMIT_DATA];
    return limit->rlim_cur ? limit->rlim_cur : limit->rlim_max;
}

static bool exceeds(uint64_t total, uint64_t growth, uint64_t limit)
{
    return growth && total + growth > limit;
}

int place_check_limits(struct memory *memory, const struct extent *extent, struct map_totals growth,
                       const struct rlimit *limits)
{
    const struct map_totals *totals = &memory->map.totals;
    if ((extent->flags & MAPPING_LOCKED) &&
        exceeds(totals->locked, growth.locked, limits[RLIMIT_MEMLOCK].rlim_cur))
        return -EAGAIN;
    if (exceeds(totals->size, growth.size, limits[RLIMIT_AS].rlim_cur))
        return -ENOMEM;
    if (extent_is_data(extent) && exceeds(totals->data, growth.data, place_data_limit(limits)))
        return -ENOMEM;

    struct ledger *ledger = &memory->kernel->ledger;
    bool commits =
        !extent->source && (extent->protection & PROT_WRITE) && !(extent->flags & MAPPING_NO_RESERVE);
    if (!commits || extent_size(extent) <= ledger->limit)
        return 0;
    ledger->refusals++;
    return -ENOMEM;
}

/* A file that lies within the snapshot is followed by other pages. Beyond its end the guest must get SIGBUS.
 */
static void order_within_snapshot(struct memory *memory, const struct extent *extent)
{
    const uint64_t past_any_snapshot = (uint64_t)1 << 62, size = extent_size(extent);
    const struct backing *backing = &extent->source->backing;
    uint64_t inside = MIN(size, backing->size - MIN(backing->size, extent->offset));
    if (inside)
        space_map(memory->space, extent->start, inside, extent->protection, MAP_PRIVATE, backing->fd,
                  backing->start + extent->offset);
    if (inside < size)
        space_map(memory->space, extent->start + inside, size - inside, extent->protection, MAP_PRIVATE,
                  backing->fd, past_any_snapshot + extent->start + inside);
}

void place_order(struct memory *memory, const struct extent *extent, int fd)
{
    int flags = (extent->flags & MAPPING_SHARED ? MAP_SHARED : MAP_PRIVATE) | (fd < 0 ? MAP_ANONYMOUS : 0);
    uint64_t size = extent_size(extent);
    if (!extent->stored && extent->source && extent->source->backing.start)
        order_within_snapshot(memory, extent);
    else
        space_map(memory->space, extent->start, size, extent->protection, flags, fd,
                  extent->stored ? extent->stored : extent->offset);
    if (extent->flags & MAPPING_DONT_FORK)
        space_advise(memory->space, extent->start, size, MADV_DONTFORK);
    if (extent->flags & MAPPING_WIPE_ON_FORK)
        space_advise(memory->space, extent->start, size, MADV_WIPEONFORK);
}

/* Does all that can fail in the map. */
static int prepare(struct memory *memory, const struct extent *extent, struct mapping **mapping)
{
    ASSERT(!place_check_fixed(memory, extent->start, extent_size(extent)));
    if (memory->map.tree.count >= MAP_COUNT_LIMIT)
        return -ENOMEM;
    TRY(map_cut(&memory->map, extent->start, extent->end, true));
    *mapping = mapping_create(&memory->map, extent);
    if (!*mapping) {
        map_merge(&memory->map, extent->start, extent->end);
        return -ENOMEM;
    }
    return 0;
}

int place_queue(struct memory *memory, const struct extent *extent, int fd)
{
    struct mapping *mapping = NULL;
    TRY(prepare(memory, extent, &mapping));
    place_order(memory, extent, fd);
    map_place(&memory->map, mapping);
    map_merge(&memory->map, extent->start, extent->end);
    return 0;
}

static int map_on_host(struct memory *memory, const struct extent *extent)
{
    if (spare_take(memory, extent))
        return 0;
    TRY(spare_give_way(memory, extent->start, extent->end));
    place_order(memory, extent, extent->source ? extent->source->backing.fd : -1);
    return space_commit(memory->space);
}

int place_now(struct memory *memory, const struct extent *extent)
{
    struct mapping *mapping = NULL;
    TRY(prepare(memory, extent, &mapping));
    int error = map_on_host(memory, extent);
    if (error) {
        mapping_destroy(&memory->map, mapping);
        place_abandon(memory, extent->start, extent->end);
        return error;
    }
    map_place(&memory->map, mapping);
    map_merge(&memory->map, extent->start, extent->end);
    return 0;
}

/* Its pages are still counted until they are freed, so there has to be room to spare. */
static bool worth_withdrawing(const struct memory *memory, const struct extent *extent)
{
    enum { SLOW_TO_FREE = 1 * MIB };
    uint64_t size = extent_size(extent);
    return !extent->source && !extent->stored && (extent->protection & PROT_WRITE) && size >= SLOW_TO_FREE &&
           size < ledger_room(&memory->kernel->ledger);
}

/* The range has been cut. With `certain`, the host has what the map has. */
static int unmap_now(struct memory *memory, guest_addr start, guest_addr end, bool certain)
{
    const struct mapping *first = map_first_in(&memory->map, start, end);
    if (!first)
        return 0;
    guest_addr host_end = MIN(end, platform_address_limit(memory->kernel->platform));
    if (certain && first->extent.end == end && worth_withdrawing(memory, &first->extent))
        space_withdraw(memory->space, first->extent.start, extent_size(&first->extent));
    else
        space_unmap(memory->space, first->extent.start, host_end - first->extent.start);
    TRY(space_commit(memory->space));
    map_remove(&memory->map, start, end);
    return 0;
}

void place_abandon(struct memory *memory, guest_addr start, guest_addr end)
{
    if (!unmap_now(memory, start, end, false))
        return;
    /* The host may still hold the files' pages, so the mappings stay, and keep them charged. */
    MAP_FOR_EACH(mapping, &memory->map, start, end)
        map_alter(&memory->map, mapping, PROT_NONE, mapping->extent.flags | MAPPING_DOUBTED);
}

int memory_unmap(struct memory *memory, guest_addr start, size_t size)
{
    guest_addr end = 0;
    if (page_range_end(start, size, &end) || !size || end > USER_ADDRESS_END)
        return -EINVAL;
    TRY(spare_give_way(memory, start, end));
    TRY(map_cut(&memory->map, start, end, true));
    int error = unmap_now(memory, start, end, true);
    if (error)
        map_merge(&memory->map, start, end);
    return error;
}
