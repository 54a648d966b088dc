/* mremap. The host moves the pages; the sentry chooses where to. */
#include "sentry/memory/place.h"

enum { CHOSEN_TARGET = MREMAP_FIXED | MREMAP_DONTUNMAP };

/* Here and below, the sizes in a request have been rounded up to whole pages. */
static int check_request(const struct remap_request *request)
{
    uint64_t flags = request->flags;
    if ((flags & ~(uint64_t)(MREMAP_MAYMOVE | CHOSEN_TARGET)) || request->from % PAGE_BYTES ||
        !request->new_size || request->new_size > USER_ADDRESS_END)
        return -EINVAL;
    if (!(flags & CHOSEN_TARGET))
        return 0;
    if (request->to > USER_ADDRESS_END - request->new_size || request->to % PAGE_BYTES ||
        !(flags & MREMAP_MAYMOVE) || ((flags & MREMAP_DONTUNMAP) && request->size != request->new_size))
        return -EINVAL;
    bool overlap =
        request->from + request->size > request->to && request->to + request->new_size > request->from;
    return overlap ? -EINVAL : 0;
}

/* Describes the result as if it stayed in place. */
static int check_origin(struct memory *memory, const struct remap_request *request, const struct extent *old,
                        struct extent *result)
{
    bool keeps_origin = request->flags & MREMAP_DONTUNMAP;
    if ((!request->size && !(old->flags & MAPPING_SHARED)) || (keeps_origin && (old->flags & MAPPING_VDSO)))
        return -EINVAL;
    if (MIN(request->size, request->new_size) > old->end - request->from)
        return -EFAULT;
    *result = extent_part(old, request->from, request->from + request->new_size);

    uint64_t growth = request->new_size - (keeps_origin ? 0 : MIN(request->size, request->new_size));
    if (!growth)
        return 0;
    if (old->flags & MAPPING_VDSO)
        return -EFAULT;
    if (result->offset > INT64_MAX - request->new_size)
        return -EINVAL;
    return place_check_limits(memory, result,
                              (struct map_totals){.size = growth, .data = growth, .locked = growth},
                              request->limits);
}

static bool can_grow_in_place(const struct memory *memory, const struct remap_request *request)
{
    return !place_check_fixed(memory, request->from, request->new_size) &&
           !map_first_in(&memory->map, request->from + request->size, request->from + request->new_size);
}

static long choose_target(const struct memory *memory, const struct remap_request *request)
{
    if (request->flags & MREMAP_FIXED) {
        TRY(place_check_fixed(memory, request->to, request->new_size));
        /* Only an empty origin gets here with this, and Linux unmaps the target before it looks for one. */
        return request->to == request->from ? -EFAULT : (long)request->to;
    }
    if (request->flags & MREMAP_DONTUNMAP)
        return place_choose(memory, request->to, request->new_size, false);
    if (can_grow_in_place(memory, request))
        return (long)request->from;
    return request->flags & MREMAP_MAYMOVE ? place_choose(memory, 0, request->new_size, false) : -ENOMEM;
}

/* Moves the `size` bytes at `from` to become `result`. Both ranges have been cut. */
static int move_pages(struct memory *memory, guest_addr from, size_t size, const struct extent *result,
                      bool keeps_origin)
{
    struct map *map = &memory->map;
    struct mapping *moved = mapping_create(map, result);
    if (!moved)
        return -ENOMEM;
    space_remap(memory->space, from, size, result->start, extent_size(result),
                keeps_origin ? MREMAP_DONTUNMAP : 0);
    /* Left to itself, the host would go on with whatever follows the file in the snapshot. */
    if (result->source && result->source->backing.start && extent_size(result) > size) {
        struct extent growth = extent_part(result, result->start + size, result->end);
        place_order(memory, &growth, result->source->backing.fd);
    }
    int error = space_commit(memory->space);
    if (error) {
        mapping_destroy(map, moved);
        if (result->start != from)
            place_abandon(memory, result->start, result->end);
        return error;
    }
    struct mapping *origin = map_at(map, from);
    if (keeps_origin)
        map_alter(map, origin, origin->extent.protection, origin->extent.flags & ~MAPPING_LOCKED);
    else
        map_remove(map, from, from + size);
    map_place(map, moved);
    return 0;
}

static int move(struct memory *memory, guest_addr from, size_t size, const struct extent *result,
                bool keeps_origin)
{
    struct map *map = &memory->map;
    if (map->tree.count >= MAP_COUNT_LIMIT)
        return -ENOMEM;
    TRY(spare_give_way(memory, result->start, result->end));
    int error = map_cut(map, from, from + size, false);
    if (!error)
        error = map_cut(map, result->start, result->end, false);
    if (!error)
        error = move_pages(memory, from, size, result, keeps_origin);
    map_merge(map, from, from + size);
    map_merge(map, result->start, result->end);
    return error;
}

long memory_remap(struct memory *memory, const struct remap_request *request)
{
    struct remap_request paged = *request;
    paged.size = PAGE_UP(request->size);
    paged.new_size = PAGE_UP(request->new_size);
    TRY(check_request(&paged));
    const struct mapping *origin = map_at(&memory->map, paged.from);
    if (!origin)
        return -EFAULT;

    bool stays = !(paged.flags & CHOSEN_TARGET) && paged.new_size <= paged.size;
    struct extent result = {0};
    if (!stays) {
        struct extent whole = map_whole(origin);
        TRY(check_origin(memory, &paged, &whole, &result));
        TRY(stored_detach(memory, paged.from, paged.from + MIN(paged.size, paged.new_size)));
    }
    guest_addr target = stays ? paged.from : (guest_addr)TRY(choose_target(memory, &paged));
    if (paged.new_size < paged.size)
        TRY(memory_unmap(memory, paged.from + paged.new_size, paged.size - paged.new_size));
    if (stays)
        return (long)target;

    result.start = target;
    result.end = target + paged.new_size;
    TRY(move(memory, paged.from, MIN(paged.size, paged.new_size), &result, paged.flags & MREMAP_DONTUNMAP));
    return (long)target;
}
