/* The locked ranges of one kind on one file, by their starts. Each node knows how far its subtree reaches,
 * and how far it reaches without that owner, so a search skips the asker's own ranges however many they are.
 */
#pragma once

#include "base/tree.h"

struct lock_owner;

struct reach {
    uint64_t end;
    const struct lock_owner *owner;
};

struct range {
    struct tree_node node; /* its key is the start */
    struct reach own, furthest, furthest_other;
};

void ranges_insert(struct tree *ranges, struct range *range, uint64_t start);

/* The first range that overlaps [start, end) and is not `asker`'s, or NULL. */
struct range *ranges_find_foreign(const struct tree *ranges, const struct lock_owner *asker, uint64_t start,
                                  uint64_t end);
