/* Intrusive circular lists. A zeroed node is on no list, and a zeroed head is an empty list. */
#pragma once

#include "base/macros.h"

struct list {
    struct list *next, *previous;
};

static inline bool list_empty(const struct list *head)
{
    return !head->next || head->next == head;
}

static inline bool list_linked(const struct list *node)
{
    return node->next != NULL;
}

static inline void list_insert_after(struct list *place, struct list *node)
{
    if (!place->next)
        place->next = place->previous = place;
    node->previous = place;
    node->next = place->next;
    place->next->previous = node;
    place->next = node;
}

static inline void list_prepend(struct list *head, struct list *node)
{
    list_insert_after(head, node);
}

static inline void list_append(struct list *head, struct list *node)
{
    list_insert_after(head->previous ? head->previous : head, node);
}

/* Does nothing to a node that is on no list. */
static inline void list_remove(struct list *node)
{
    if (!node->next)
        return;
    node->next->previous = node->previous;
    node->previous->next = node->next;
    node->next = node->previous = NULL;
}

/* The object that holds `node` at `offset`, or NULL at the end of the list. */
static inline void *list_object(const struct list *head, struct list *node, size_t offset)
{
    return node && node != head ? (char *)node - offset : NULL;
}

#define LIST_FIRST_OF(head, type, member) ((type *)list_object(head, (head)->next, offsetof(type, member)))
#define LIST_LAST_OF(head, type, member) ((type *)list_object(head, (head)->previous, offsetof(type, member)))
#define LIST_NEXT_OF(head, item, member)                                                                   \
    ((item)                                                                                                \
         ? (__typeof__(item))list_object(head, (item)->member.next, offsetof(__typeof__(*(item)), member)) \
         : NULL)

/* Declares `item`. The body may remove or free `item`, and no other element. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LIST_FOR_EACH(item, head, type, member)                                                           \
    for (type *item = LIST_FIRST_OF(head, type, member), *item##_next = LIST_NEXT_OF(head, item, member); \
         item; item = item##_next, item##_next = LIST_NEXT_OF(head, item, member))
// NOLINTEND(bugprone-macro-parentheses)
