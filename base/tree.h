/* An intrusive balanced (AVL) tree ordered by a 64-bit key. Equal keys keep their order of insertion.
 * A zeroed tree is empty, and a zeroed node is in no tree. Nothing here allocates. */
#pragma once

#include "base/macros.h"

struct tree_node {
    struct tree_node *parent, *child[2];
    uint64_t key;
    int height;
};

struct tree {
    struct tree_node *root;
    size_t count;
    /* Optional. Recomputes whatever a node summarises about its subtree; children come first. */
    void (*summarise)(struct tree_node *node);
};

void tree_insert(struct tree *tree, struct tree_node *node, uint64_t key);
void tree_remove(struct tree *tree, struct tree_node *node);

/* Call after changing something that `summarise` reads. */
void tree_resummarise(struct tree *tree, struct tree_node *node);

/* Each gives NULL when there is no such node. */
struct tree_node *tree_find(const struct tree *tree, uint64_t key);    /* the first with this key */
struct tree_node *tree_ceiling(const struct tree *tree, uint64_t key); /* the first with key >= */
struct tree_node *tree_floor(const struct tree *tree, uint64_t key);   /* the last with key <= */
struct tree_node *tree_next(const struct tree_node *node);
struct tree_node *tree_previous(const struct tree_node *node);

static inline struct tree_node *tree_first(const struct tree *tree)
{
    return tree_ceiling(tree, 0);
}

static inline bool tree_linked(const struct tree_node *node)
{
    return node->height != 0;
}

static inline void *tree_object(struct tree_node *node, size_t offset)
{
    return node ? (char *)node - offset : NULL;
}

/* The object that holds `node`; NULL for NULL. */
#define TREE_ENTRY(node, type, member) ((type *)tree_object(node, offsetof(type, member)))

/* Declares `item`. The body may remove or free `item`, and no other element. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TREE_FOR_EACH(item, tree, type, member)                                            \
    for (type *item = TREE_ENTRY(tree_first(tree), type, member), *item##_next;            \
         item && (item##_next = TREE_ENTRY(tree_next(&item->member), type, member), true); \
         item = item##_next)
// NOLINTEND(bugprone-macro-parentheses)
