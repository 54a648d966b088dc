#include "sentry/memory/spare.h"

#include "sentry/memory/place.h"

#define SPARE_BYTES (32 * MIB)
#define LARGEST_SMALL (512 * KIB)

/* Below the other mappings, so that they seldom want its place. */
#define DISTANCE (64 * GIB)

/* The holes between survivors are not filled, so a map that has grown long goes back to the usual way. */
enum { REQUESTS_TO_START = 16, LONG_MAP = 4096 };

static int drop(struct memory *memory, struct spare_range *range)
{
    if (range->start == range->end)
        return 0;
    space_unmap(memory->space, range->start, range->end - range->start);
    *range = (struct spare_range){0};
    return space_commit(memory->space);
}

int spare_give_way(struct memory *memory, guest_addr start, guest_addr end)
{
    struct spare_range *ranges[] = {&memory->spare.small, &memory->spare.large};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (start < ranges[i]->end && end > ranges[i]->start)
            TRY(drop(memory, ranges[i]));
    return 0;
}

static int renew(struct memory *memory, struct spare_range *range)
{
    TRY(drop(memory, range));
    guest_addr top = memory->layout.mmap_top;
    uint64_t distance = range == &memory->spare.small ? DISTANCE : 2 * DISTANCE;
    guest_addr start = map_find_room(&memory->map, top / 2, top - MIN(top / 2, distance), SPARE_BYTES);
    if (!start)
        return -ENOMEM;
    TRY(spare_give_way(memory, start, start + SPARE_BYTES));
    space_map(memory->space, start, SPARE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    TRY(space_commit(memory->space));
    *range = (struct spare_range){start, start + SPARE_BYTES};
    return 0;
}

static guest_addr next_in(struct memory *memory, struct spare_range *range, uint64_t size)
{
    if (memory->map.tree.count > LONG_MAP)
        return 0;
    return range->end - range->start >= size || !renew(memory, range) ? range->end - size : 0;
}

guest_addr spare_offer(struct memory *memory, uint64_t size)
{
    struct spare *spare = &memory->spare;
    if (size > LARGEST_SMALL)
        return size == spare->promised ? next_in(memory, &spare->large, size) : 0;
    if (spare->requests < REQUESTS_TO_START) {
        spare->requests++;
        return 0;
    }
    return next_in(memory, &spare->small, size);
}

guest_addr spare_promise(struct memory *memory, uint64_t size)
{
    if (size <= LARGEST_SMALL || size > SPARE_BYTES)
        return 0;
    memory->spare.promised = size;
    return next_in(memory, &memory->spare.large, size);
}

bool spare_take(struct memory *memory, const struct extent *extent)
{
    struct spare *spare = &memory->spare;
    struct spare_range *range = extent->end == spare->large.end ? &spare->large : &spare->small;
    if (extent->end != range->end || extent->start < range->start || extent->source || extent->flags ||
        extent->protection != (PROT_READ | PROT_WRITE))
        return false;
    range->end = extent->start;
    if (range == &spare->large)
        spare->promised = 0;
    return true;
}
