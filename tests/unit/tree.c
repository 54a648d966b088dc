#include "base/tree.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum { NODES = 2000 };

struct item {
    struct tree_node node;
    size_t below;
};

static size_t size_of(struct tree_node *node)
{
    return node ? CONTAINER_OF(node, struct item, node)->below : 0;
}

static void count_below(struct tree_node *node)
{
    CONTAINER_OF(node, struct item, node)->below = 1 + size_of(node->child[0]) + size_of(node->child[1]);
}

TEST(random_changes_keep_order_balance_and_summaries)
{
    static struct item items[NODES];
    struct tree tree = {.summarise = count_below};
    unsigned seed = 1;
    for (int step = 0; step < 50 * NODES; step++) {
        struct tree_node *node = &items[rand_r(&seed) % NODES].node;
        if (tree_linked(node))
            tree_remove(&tree, node);
        else
            tree_insert(&tree, node, rand_r(&seed) % NODES);
    }

    size_t seen = 0;
    uint64_t last = 0;
    TREE_FOR_EACH(item, &tree, struct item, node) {
        ck_assert_uint_ge(item->node.key, last);
        last = item->node.key;
        seen++;
    }
    ck_assert_uint_eq(seen, tree.count);
    ck_assert_uint_eq(size_of(tree.root), tree.count);
    ck_assert_int_le(tree.root->height, 15);
}

TEST(searches_find_the_nearest_key)
{
    struct tree tree = {0};
    struct tree_node low, first, second;
    tree_insert(&tree, &first, 20);
    tree_insert(&tree, &low, 10);
    tree_insert(&tree, &second, 20);
    ck_assert_ptr_eq(tree_find(&tree, 20), &first);
    ck_assert_ptr_null(tree_find(&tree, 15));
    ck_assert_ptr_eq(tree_ceiling(&tree, 11), &first);
    ck_assert_ptr_eq(tree_floor(&tree, 20), &second);
    ck_assert_ptr_eq(tree_previous(&first), &low);
    ck_assert_ptr_null(tree_floor(&tree, 9));
    ck_assert_ptr_null(tree_ceiling(&tree, 21));
}
