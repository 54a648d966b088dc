/* The map: which pages of an address space are mapped, and how. It is only the record; it orders nothing.
 *
 * Mappings are disjoint, and every address here is a multiple of the page size. A change goes in three
 * steps: cut, which may fail and alters no meaning; the change itself, which cannot fail; and merge. */
#pragma once

#include "base/tree.h"
#include "sentry/memory/source.h"

/* A little under Linux's default vm.max_map_count, which the stub's own mappings count against. */
enum { MAP_COUNT_LIMIT = 65000 };

enum mapping_flag {
    MAPPING_SHARED = 1 << 0,
    MAPPING_NO_RESERVE = 1 << 1,
    MAPPING_GROWS_DOWN = 1 << 2,
    MAPPING_STACK = 1 << 3,
    MAPPING_HEAP = 1 << 4,
    MAPPING_VDSO = 1 << 5,
    MAPPING_LOCKED = 1 << 6,
    MAPPING_DONT_FORK = 1 << 7,
    MAPPING_WIPE_ON_FORK = 1 << 8,
    MAPPING_DOUBTED = 1 << 9, /* a host call failed, so the host may allow more than `protection` */
};

/* The upper half of the flags holds the mode given to mbind. */
enum { MAPPING_POLICY_SHIFT = 16 };
#define MAPPING_POLICY (~0U << MAPPING_POLICY_SHIFT)

/* A run of like pages. */
struct extent {
    guest_addr start, end;
    int protection;
    unsigned flags;
    struct source *source; /* NULL for private anonymous memory and the vDSO */
    uint64_t offset;       /* in the source */
    uint64_t stored;       /* in the snapshot, or 0: see sentry/memory/stored.h */
};

struct mapping {
    struct tree_node node;
    struct extent extent; /* with one reference to its source */

    /* Of the subtree. */
    guest_addr lowest, highest;
    uint64_t widest_gap;
};

/* Bytes, as RLIMIT_AS, RLIMIT_DATA and RLIMIT_MEMLOCK count them. The main stack is apart, because it is
 * mapped at its full size from the start. */
struct map_totals {
    uint64_t size, data, locked, stack, stored;
};

struct map {
    struct tree tree;
    struct ledger *ledger;
    struct mapping *recent; /* the last that map_at found */
    struct map_totals totals;
    unsigned ancestors; /* by fork, that the host may remember. Set only while the map is empty */
    uint64_t hidden;    /* mappings that the host had beyond these, when they were last counted */
    uint64_t merges;    /* since then; each may have hidden one more */
};

static inline uint64_t extent_size(const struct extent *extent)
{
    return extent->end - extent->start;
}

/* Whether it counts against RLIMIT_DATA. */
bool extent_is_data(const struct extent *extent);

/* The part from `start` to `end`, which may reach past the end. */
struct extent extent_part(const struct extent *extent, guest_addr start, guest_addr end);

/* The part that lies in a range which it overlaps. */
struct extent extent_within(const struct extent *extent, guest_addr start, guest_addr end);

/* The mapping as the guest knows it, of which a restore may have made several pieces. */
struct extent map_whole(const struct mapping *mapping);

void map_init(struct map *map, struct ledger *ledger);
void map_clear(struct map *map);

/* What the host kernel spends on each of its mappings. */
uint64_t map_host_cost(const struct map *map);

/* A mapping in no map yet, with a reference of its own to the source. NULL past the memory limit. */
struct mapping *mapping_create(struct map *map, const struct extent *extent);
void mapping_destroy(struct map *map, struct mapping *mapping);

/* Each gives NULL if there is none. These addresses need no alignment. */
struct mapping *map_at(struct map *map, guest_addr address);
struct mapping *map_first_in(const struct map *map, guest_addr start, guest_addr end);
struct mapping *map_next_in(const struct mapping *mapping, guest_addr end);

/* Declares `item`, for each mapping that overlaps the range. The body adds and removes none. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define MAP_FOR_EACH(item, map, from, to) \
    for (struct mapping *item = map_first_in(map, from, to); item; item = map_next_in(item, to))
// NOLINTEND(bugprone-macro-parentheses)

/* The first address of the range that is not mapped, or `end`. */
guest_addr map_first_hole(const struct map *map, guest_addr start, guest_addr end);

struct map_totals map_totals_in(const struct map *map, guest_addr start, guest_addr end);

/* The highest free place for `size` bytes between `low`, which is not 0, and `high`; or 0. */
guest_addr map_find_room(const struct map *map, guest_addr low, guest_addr high, uint64_t size);

/* Splits the mappings that cross the range's ends. -ENOMEM past MAP_COUNT_LIMIT; with `to_remove`, only if
 * removing the range would leave more mappings than there were. */
int map_cut(struct map *map, guest_addr start, guest_addr end, bool to_remove);

/* The range has been cut. map_place takes the mapping over, and removes what was in its way. */
void map_remove(struct map *map, guest_addr start, guest_addr end);
void map_place(struct map *map, struct mapping *mapping);
void map_alter(struct map *map, struct mapping *mapping, int protection, unsigned flags);

/* Joins like neighbours within the range and at its ends. */
void map_merge(struct map *map, guest_addr start, guest_addr end);
