#include "base/tree.h"

static int height_of(const struct tree_node *node)
{
    return node ? node->height : 0;
}

static void refresh(const struct tree *tree, struct tree_node *node)
{
    node->height = 1 + MAX(height_of(node->child[0]), height_of(node->child[1]));
    if (tree->summarise)
        tree->summarise(node);
}

static void replace(struct tree *tree, const struct tree_node *old, struct tree_node *new)
{
    struct tree_node *parent = old->parent;
    if (parent)
        parent->child[parent->child[1] == old] = new;
    else
        tree->root = new;
    if (new)
        new->parent = parent;
}

static void attach(struct tree_node *parent, int side, struct tree_node *child)
{
    parent->child[side] = child;
    if (child)
        child->parent = parent;
}

/* Lifts the child on `side` into the place of `node`, and returns it. */
static struct tree_node *rotate(struct tree *tree, struct tree_node *node, int side)
{
    struct tree_node *lifted = node->child[side];
    replace(tree, node, lifted);
    attach(node, side, lifted->child[!side]);
    attach(lifted, !side, node);
    refresh(tree, node);
    refresh(tree, lifted);
    return lifted;
}

void tree_resummarise(struct tree *tree, struct tree_node *node)
{
    for (; node; node = node->parent) {
        int side = height_of(node->child[1]) > height_of(node->child[0]);
        struct tree_node *tall = node->child[side];
        if (!tall || tall->height - height_of(node->child[!side]) < 2) {
            refresh(tree, node);
            continue;
        }
        if (tall->child[!side] && tall->child[!side]->height > height_of(tall->child[side]))
            rotate(tree, tall, !side);
        node = rotate(tree, node, side);
    }
}

void tree_insert(struct tree *tree, struct tree_node *node, uint64_t key)
{
    struct tree_node *parent = NULL;
    struct tree_node **link = &tree->root;
    while (*link) {
        parent = *link;
        link = &parent->child[key >= parent->key];
    }
    *node = (struct tree_node){.parent = parent, .key = key};
    *link = node;
    tree->count++;
    tree_resummarise(tree, node);
}

void tree_remove(struct tree *tree, struct tree_node *node)
{
    struct tree_node *changed = node->parent;
    if (node->child[0] && node->child[1]) {
        struct tree_node *heir = tree_next(node);
        changed = heir;
        if (heir->parent != node) {
            changed = heir->parent;
            replace(tree, heir, heir->child[1]);
            attach(heir, 1, node->child[1]);
        }
        replace(tree, node, heir);
        attach(heir, 0, node->child[0]);
    } else {
        replace(tree, node, node->child[node->child[1] != NULL]);
    }
    *node = (struct tree_node){.key = node->key};
    tree->count--;
    tree_resummarise(tree, changed);
}

struct tree_node *tree_ceiling(const struct tree *tree, uint64_t key)
{
    struct tree_node *best = NULL;
    for (struct tree_node *node = tree->root; node; node = node->child[node->key < key])
        if (node->key >= key)
            best = node;
    return best;
}

struct tree_node *tree_floor(const struct tree *tree, uint64_t key)
{
    struct tree_node *best = NULL;
    for (struct tree_node *node = tree->root; node; node = node->child[node->key <= key])
        if (node->key <= key)
            best = node;
    return best;
}

struct tree_node *tree_find(const struct tree *tree, uint64_t key)
{
    struct tree_node *node = tree_ceiling(tree, key);
    return node && node->key == key ? node : NULL;
}

static struct tree_node *neighbour(const struct tree_node *node, int side)
{
    struct tree_node *below = node->child[side];
    if (below) {
        while (below->child[!side])
            below = below->child[!side];
        return below;
    }
    while (node->parent && node->parent->child[side] == node)
        node = node->parent;
    return node->parent;
}

struct tree_node *tree_next(const struct tree_node *node)
{
    return neighbour(node, 1);
}

struct tree_node *tree_previous(const struct tree_node *node)
{
    return neighbour(node, 0);
}
