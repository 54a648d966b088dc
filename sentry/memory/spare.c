#include "sentry/memory/spare.h"

#include "sentry/memory/place.h"

#define SPARE_BYTES (32 * MIB)
#define LARGEST_REQUEST (512 * KIB)

/* Below the other mappings, so that they seldom want its place. */
#define DISTANCE (64 * GIB)

/* The holes between survivors are not filled, so a map that has grown long goes back to the usual way. */
enum { REQUESTS_TO_START = 16, LONG_MAP = 4096 };

static int drop(struct memory *memory)
{
    struct spare *spare = &memory->spare;
    if (spare->start == spare->end)
        return 0;
    space_unmap(memory->space, spare->start, spare->end - spare->start);
    spare->start = spare->end = 0;
    return space_commit(memory->space);
}

static int renew(struct memory *memory)
{
    TRY(drop(memory));
    guest_addr top = memory->layout.mmap_top;
    guest_addr start = map_find_room(&memory->map, top / 2, top - MIN(top / 2, DISTANCE), SPARE_BYTES);
    if (!start)
        return -ENOMEM;
    space_map(memory->space, start, SPARE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    TRY(space_commit(memory->space));
    memory->spare.start = start;
    memory->spare.end = start + SPARE_BYTES;
    return 0;
}

guest_addr spare_offer(struct memory *memory, uint64_t size)
{
    struct spare *spare = &memory->spare;
    if (size > LARGEST_REQUEST || memory->map.tree.count > LONG_MAP)
        return 0;
    if (spare->requests < REQUESTS_TO_START) {
        spare->requests++;
        return 0;
    }
    return spare->end - spare->start >= size || !renew(memory) ? spare->end - size : 0;
}

bool spare_take(struct memory *memory, const struct extent *extent)
{
    struct spare *spare = &memory->spare;
    if (extent->end != spare->end || extent->start < spare->start || extent->source || extent->flags ||
        extent->protection != (PROT_READ | PROT_WRITE))
        return false;
    spare->end = extent->start;
    return true;
}

int spare_give_way(struct memory *memory, guest_addr start, guest_addr end)
{
    return start < memory->spare.end && end > memory->spare.start ? drop(memory) : 0;
}
