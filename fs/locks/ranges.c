#include "fs/locks/ranges.h"

static struct range *range_of(struct tree_node *node)
{
    return TREE_ENTRY(node, struct range, node);
}

static void consider(struct range *range, struct reach reach)
{
    if (reach.end > range->furthest.end) {
        if (reach.owner != range->furthest.owner)
            range->furthest_other = range->furthest;
        range->furthest = reach;
    } else if (reach.owner != range->furthest.owner && reach.end > range->furthest_other.end) {
        range->furthest_other = reach;
    }
}

static void summarise(struct tree_node *node)
{
    struct range *range = CONTAINER_OF(node, struct range, node);
    range->furthest = range->own;
    range->furthest_other = (struct reach){0};
    for (size_t side = 0; side < COUNT_OF(node->child); side++) {
        const struct range *child = range_of(node->child[side]);
        if (child) {
            consider(range, child->furthest);
            consider(range, child->furthest_other);
        }
    }
}

void ranges_insert(struct tree *ranges, struct range *range, uint64_t start)
{
    ranges->summarise = summarise;
    tree_insert(ranges, &range->node, start);
}

static uint64_t foreign_reach(const struct range *range, const struct lock_owner *asker)
{
    return range->furthest.owner != asker ? range->furthest.end : range->furthest_other.end;
}

struct range *ranges_find_foreign(const struct tree *ranges, const struct lock_owner *asker, uint64_t start,
                                  uint64_t end)
{
    for (struct range *range = range_of(ranges->root); range;) {
        struct range *left = range_of(range->node.child[0]);
        if (left && foreign_reach(left, asker) > start)
            range = left;
        else if (range->own.owner != asker && range->own.end > start)
            return range->node.key < end ? range : NULL;
        else
            range = range_of(range->node.child[1]);
    }
    return NULL;
}
