/* What an epoll set shares with its record. */
#pragma once

#include "fs/epoll.h"

struct epoll {
    struct file file;
    struct ledger *ledger;
    struct wait_queue queue;
    struct tree entries; /* by descriptor */
    struct list ready;   /* the entries that may have events */
    struct list nested;  /* the entries whose files are sets */
    bool announced;      /* nobody has looked since the last wake-up */
    int chain;           /* inside longest_chain, its answer plus one; otherwise 0 */
};

struct entry {
    struct epoll *epoll;
    struct file *file;
    struct tree_node node;
    struct list ready_link, nested_link;
    struct waiter waiter; /* its events are 0 once a one-shot entry has fired */
    struct file_watcher watcher;
    uint32_t mode;
    epoll_data_t data;
};

static inline struct epoll *epoll_of(struct file *file)
{
    return CONTAINER_OF(file, struct epoll, file);
}

/* Lends a new entry, which waits for nothing yet. */
int epoll_add_entry(struct epoll *epoll, int fd, struct file *target, struct entry **entry);

extern const struct object_kind epoll_kind;
