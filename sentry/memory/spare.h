/* A process that keeps making anonymous mappings gets them from a spare range, which the host has already
 * mapped, so each saves a trip to the mapper. The range is in no map, and no page of it is handed out twice.
 */
#pragma once

#include "base/caller.h"

struct extent;
struct memory;

struct spare {
    struct spare_range {
        guest_addr start, end;
    } small, large;
    unsigned requests; /* small ones, until there have been enough */
    uint64_t promised; /* the size of the next large one, or 0 */
};

/* Where the next `size` bytes would lie, or 0 if the mapping is to be made the usual way. */
guest_addr spare_offer(struct memory *memory, uint64_t size);

/* Sets aside the place for the next large mapping of this size, and gives its address or 0. */
guest_addr spare_promise(struct memory *memory, uint64_t size);

/* Takes the extent's range if that is on offer, and mapped as the extent says. */
bool spare_take(struct memory *memory, const struct extent *extent);

/* Call before any other change to the host's mappings in this range. */
int spare_give_way(struct memory *memory, guest_addr start, guest_addr end);
