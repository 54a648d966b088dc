/* Changes to how pages are mapped: mprotect, and the flags that only the sentry keeps. */
#include "sentry/memory/place.h"

enum { ACCESS_BITS = PROT_READ | PROT_WRITE | PROT_EXEC, PROT_SEMAPHORE = 8 };

/* The leading part of a request that can be served, and why the rest cannot. */
struct plan {
    guest_addr end;
    int error;
    bool changes;
};

static bool may_become(const struct extent *extent, int protection)
{
    return !(protection & PROT_WRITE) || !(extent->flags & MAPPING_SHARED) ||
           extent->source->backing.may_write;
}

static struct plan plan_protection(const struct map *map, guest_addr start, guest_addr end, int protection,
                                   uint64_t data_limit)
{
    struct plan plan = {.end = start};
    uint64_t data = map->totals.data;
    MAP_FOR_EACH(mapping, map, start, end) {
        const struct extent *old = &mapping->extent;
        if (old->start > plan.end)
            break;
        if (!may_become(old, protection)) {
            plan.error = -EACCES;
            return plan;
        }
        struct extent changed = extent_part(old, plan.end, MIN(old->end, end));
        changed.protection = protection;
        if (extent_is_data(&changed) && !extent_is_data(old)) {
            data += extent_size(&changed);
            if (data > data_limit)
                break;
        }
        plan.changes = plan.changes || old->protection != protection || (old->flags & MAPPING_DOUBTED);
        plan.end = changed.end;
    }
    plan.error = plan.end < end ? -ENOMEM : 0;
    return plan;
}

static int apply_protection(struct memory *memory, guest_addr start, guest_addr end, int protection)
{
    struct map *map = &memory->map;
    TRY(map_cut(map, start, end, false));
    space_protect(memory->space, start, end - start, protection);
    int error = space_commit(memory->space);
    MAP_FOR_EACH(mapping, map, start, end) {
        const struct extent *old = &mapping->extent;
        /* A host that failed may have got part of the way, so only what both allow is certain. */
        if (error)
            map_alter(map, mapping, old->protection & protection, old->flags | MAPPING_DOUBTED);
        else
            map_alter(map, mapping, protection, old->flags & ~MAPPING_DOUBTED);
    }
    map_merge(map, start, end);
    return error;
}

int memory_protect(struct memory *memory, guest_addr start, size_t size, uint64_t protection,
                   const struct rlimit *limits)
{
    const uint64_t directions = PROT_GROWSDOWN | PROT_GROWSUP;
    guest_addr end = 0;
    if ((protection & directions) == directions || start % PAGE_BYTES)
        return -EINVAL;
    if (!size)
        return 0;
    if (page_range_end(start, size, &end))
        return -ENOMEM;
    if (protection & ~(ACCESS_BITS | PROT_SEMAPHORE | directions))
        return -EINVAL;

    if (protection & directions) {
        const struct mapping *first = map_first_in(&memory->map, start, end);
        if (!first)
            return -ENOMEM;
        if ((protection & PROT_GROWSUP) || !(first->extent.flags & MAPPING_GROWS_DOWN))
            return -EINVAL;
        start = first->extent.start;
    }

    int access = (int)(protection & ACCESS_BITS);
    struct plan plan = plan_protection(&memory->map, start, end, access, place_data_limit(limits));
    if (plan.changes)
        TRY(apply_protection(memory, start, plan.end, access));
    return plan.error;
}

int memory_mark(struct memory *memory, guest_addr start, guest_addr end, unsigned clear, unsigned set)
{
    struct map *map = &memory->map;
    TRY(map_cut(map, start, end, false));
    MAP_FOR_EACH(mapping, map, start, end)
        map_alter(map, mapping, mapping->extent.protection, (mapping->extent.flags & ~clear) | set);
    map_merge(map, start, end);
    return 0;
}
