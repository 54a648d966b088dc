#include "sentry/memory/map.h"

#include <stdlib.h>
#include <sys/mman.h>

#define OWN_COST (sizeof(struct mapping) + 16)

/* The host kernel's record of a mapping, and its link to the same mapping in each ancestor by fork. */
enum { HOST_COST = 400, ANCESTOR_COST = 64 };

uint64_t map_host_cost(const struct map *map)
{
    return HOST_COST + (uint64_t)map->ancestors * ANCESTOR_COST;
}

static uint64_t mapping_cost(const struct map *map)
{
    return OWN_COST + map_host_cost(map);
}

bool extent_is_data(const struct extent *extent)
{
    return (extent->protection & PROT_WRITE) && !(extent->flags & (MAPPING_SHARED | MAPPING_GROWS_DOWN));
}

struct extent extent_part(const struct extent *extent, guest_addr start, guest_addr end)
{
    struct extent part = *extent;
    part.start = start;
    part.end = end;
    if (part.source)
        part.offset += start - extent->start;
    if (part.stored)
        part.stored += start - extent->start;
    return part;
}

struct extent extent_within(const struct extent *extent, guest_addr start, guest_addr end)
{
    return extent_part(extent, MAX(start, extent->start), MIN(end, extent->end));
}

static struct mapping *mapping_of(struct tree_node *node)
{
    return TREE_ENTRY(node, struct mapping, node);
}

static void summarise(struct tree_node *node)
{
    struct mapping *mapping = mapping_of(node);
    const struct mapping *below = mapping_of(node->child[0]);
    const struct mapping *above = mapping_of(node->child[1]);
    uint64_t gap_below = below ? MAX(below->widest_gap, mapping->extent.start - below->highest) : 0;
    uint64_t gap_above = above ? MAX(above->widest_gap, above->lowest - mapping->extent.end) : 0;
    mapping->lowest = below ? below->lowest : mapping->extent.start;
    mapping->highest = above ? above->highest : mapping->extent.end;
    mapping->widest_gap = MAX(gap_below, gap_above);
}

/* `bytes` may be negated. */
static void add_to_totals(struct map_totals *totals, const struct extent *extent, uint64_t bytes)
{
    totals->stored += extent->stored ? bytes : 0;
    if (extent->flags & MAPPING_STACK) {
        totals->stack += bytes;
        return;
    }
    totals->size += bytes;
    totals->data += extent_is_data(extent) ? bytes : 0;
    totals->locked += extent->flags & MAPPING_LOCKED ? bytes : 0;
}

static struct mapping *create_past_the_limit(struct map *map, const struct extent *extent)
{
    struct mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return NULL;
    ledger_force_charge(map->ledger, mapping_cost(map));
    map->ledger->own += OWN_COST;
    *mapping = (struct mapping){.extent = *extent};
    source_get(extent->source);
    return mapping;
}

struct mapping *mapping_create(struct map *map, const struct extent *extent)
{
    return ledger_admits(map->ledger, mapping_cost(map)) ? create_past_the_limit(map, extent) : NULL;
}

void mapping_destroy(struct map *map, struct mapping *mapping)
{
    source_put(mapping->extent.source);
    ledger_uncharge(map->ledger, mapping_cost(map));
    map->ledger->own -= OWN_COST;
    free(mapping);
}

static void add(struct map *map, struct mapping *mapping)
{
    tree_insert(&map->tree, &mapping->node, mapping->extent.start);
    add_to_totals(&map->totals, &mapping->extent, extent_size(&mapping->extent));
}

static void discard(struct map *map, struct mapping *mapping)
{
    map->recent = map->recent == mapping ? NULL : map->recent;
    tree_remove(&map->tree, &mapping->node);
    add_to_totals(&map->totals, &mapping->extent, -extent_size(&mapping->extent));
    mapping_destroy(map, mapping);
}

static void move_end(struct map *map, struct mapping *mapping, guest_addr end)
{
    add_to_totals(&map->totals, &mapping->extent, end - mapping->extent.end);
    mapping->extent.end = end;
    tree_resummarise(&map->tree, &mapping->node);
}

void map_init(struct map *map, struct ledger *ledger)
{
    *map = (struct map){.tree = {.summarise = summarise}, .ledger = ledger};
}

void map_clear(struct map *map)
{
    map_remove(map, 0, UINT64_MAX);
}

struct mapping *map_at(struct map *map, guest_addr address)
{
    struct mapping *mapping = map->recent;
    if (mapping && address >= mapping->extent.start && address < mapping->extent.end)
        return mapping;
    mapping = mapping_of(tree_floor(&map->tree, address));
    if (!mapping || address >= mapping->extent.end)
        return NULL;
    map->recent = mapping;
    return mapping;
}

struct mapping *map_first_in(const struct map *map, guest_addr start, guest_addr end)
{
    struct mapping *mapping = mapping_of(tree_floor(&map->tree, start));
    if (!mapping || mapping->extent.end <= start)
        mapping = mapping_of(tree_ceiling(&map->tree, start));
    return mapping && start < end && mapping->extent.start < end ? mapping : NULL;
}

struct mapping *map_next_in(const struct mapping *mapping, guest_addr end)
{
    struct mapping *next = mapping_of(tree_next(&mapping->node));
    return next && next->extent.start < end ? next : NULL;
}

guest_addr map_first_hole(const struct map *map, guest_addr start, guest_addr end)
{
    guest_addr reached = start;
    MAP_FOR_EACH(mapping, map, start, end) {
        if (mapping->extent.start > reached)
            break;
        reached = mapping->extent.end;
    }
    return MIN(reached, end);
}

struct map_totals map_totals_in(const struct map *map, guest_addr start, guest_addr end)
{
    struct map_totals totals = {0};
    MAP_FOR_EACH(mapping, map, start, end) {
        const struct extent *extent = &mapping->extent;
        add_to_totals(&totals, extent, MIN(extent->end, end) - MAX(extent->start, start));
    }
    return totals;
}

static bool holds(guest_addr low, guest_addr high, uint64_t size)
{
    return low < high && high - low >= size;
}

/* No mapping outside the subtree lies between `low` and `high`. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree, which is balanced.
static guest_addr find_room(struct tree_node *node, guest_addr low, guest_addr high, uint64_t size)
{
    if (!holds(low, high, size))
        return 0;
    const struct mapping *mapping = mapping_of(node);
    if (!mapping || holds(mapping->highest, high, size))
        return high - size;
    if (mapping->widest_gap < size && !holds(low, mapping->lowest, size))
        return 0;
    guest_addr above = find_room(node->child[1], MAX(low, mapping->extent.end), high, size);
    return above ? above : find_room(node->child[0], low, MIN(high, mapping->extent.start), size);
}

guest_addr map_find_room(const struct map *map, guest_addr low, guest_addr high, uint64_t size)
{
    return find_room(map->tree.root, low, high, size);
}

static struct mapping *crossing(struct map *map, guest_addr address)
{
    struct mapping *mapping = map_at(map, address);
    return mapping && mapping->extent.start < address ? mapping : NULL;
}

/* A guest at its memory limit must still be able to unmap, so splits are never refused for their charge. */
static int split(struct map *map, struct mapping *mapping, guest_addr address)
{
    struct extent upper = extent_part(&mapping->extent, address, mapping->extent.end);
    struct mapping *made = create_past_the_limit(map, &upper);
    if (!made)
        return -ENOMEM;
    move_end(map, mapping, address);
    add(map, made);
    return 0;
}

int map_cut(struct map *map, guest_addr start, guest_addr end, bool to_remove)
{
    if (start == end)
        return 0;
    struct mapping *first = crossing(map, start);
    struct mapping *last = crossing(map, end);
    size_t growth = to_remove ? first && first == last : (first != NULL) + (last != NULL);
    if (growth && map->tree.count + growth > MAP_COUNT_LIMIT)
        return -ENOMEM;
    if (last)
        TRY(split(map, last, end));
    return first ? split(map, first, start) : 0;
}

void map_remove(struct map *map, guest_addr start, guest_addr end)
{
    for (struct mapping *mapping = map_first_in(map, start, end), *next; mapping; mapping = next) {
        next = map_next_in(mapping, end);
        discard(map, mapping);
    }
}

void map_place(struct map *map, struct mapping *mapping)
{
    map_remove(map, mapping->extent.start, mapping->extent.end);
    add(map, mapping);
}

void map_alter(struct map *map, struct mapping *mapping, int protection, unsigned flags)
{
    struct extent *extent = &mapping->extent;
    add_to_totals(&map->totals, extent, -extent_size(extent));
    extent->protection = protection;
    extent->flags = flags;
    add_to_totals(&map->totals, extent, extent_size(extent));
}

static bool continues(const struct extent *lower, const struct extent *upper)
{
    return lower->end == upper->start && lower->protection == upper->protection &&
           lower->flags == upper->flags && lower->source == upper->source &&
           (!lower->source || lower->offset + extent_size(lower) == upper->offset);
}

static bool stored_alike(const struct extent *lower, const struct extent *upper)
{
    return upper->stored == (lower->stored ? lower->stored + extent_size(lower) : 0);
}

static bool are_pieces(const struct mapping *lower, const struct mapping *upper)
{
    return lower && upper && continues(&lower->extent, &upper->extent) &&
           (lower->extent.stored || upper->extent.stored);
}

struct extent map_whole(const struct mapping *mapping)
{
    const struct mapping *first = mapping, *last = mapping;
    while (are_pieces(mapping_of(tree_previous(&first->node)), first))
        first = mapping_of(tree_previous(&first->node));
    while (are_pieces(last, mapping_of(tree_next(&last->node))))
        last = mapping_of(tree_next(&last->node));
    struct extent whole = extent_part(&first->extent, first->extent.start, last->extent.end);
    whole.stored = 0;
    return whole;
}

void map_merge(struct map *map, guest_addr start, guest_addr end)
{
    struct mapping *mapping = map_first_in(map, start ? start - 1 : 0, end);
    while (mapping) {
        struct mapping *next = map_next_in(mapping, end + 1);
        if (!next || !continues(&mapping->extent, &next->extent) ||
            !stored_alike(&mapping->extent, &next->extent)) {
            mapping = next;
            continue;
        }
        guest_addr joined_end = next->extent.end;
        discard(map, next);
        move_end(map, mapping, joined_end);
        map->merges++;
    }
}
