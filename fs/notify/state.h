/* What an inotify file shares with its record. */
#pragma once

#include "fs/notify/inotify.h"

/* From `number` on it is laid out as struct inotify_event, and the name follows it. */
struct event {
    struct list link;
    int number;
    uint32_t mask, cookie, name_bytes;
};

struct inotify {
    struct file file;
    struct fs *fs;
    struct wait_queue queue;
    struct tree watches; /* by number */
    int last_number;
    struct list events;
    int event_count, queued_bytes;
    struct event overflow;
};

struct inode_watch {
    struct tree_node node;
    struct list link; /* on the inode's list */
    struct inotify *inotify;
    struct inode *inode;
    uint32_t mask;
};

static inline struct inotify *inotify_of(struct file *file)
{
    return CONTAINER_OF(file, struct inotify, file);
}

/* One that is on no queue yet, or NULL when memory is short. */
struct event *inotify_make_event(struct inotify *inotify, int number, const struct notice *notice);
void inotify_append(struct inotify *inotify, struct event *event);

/* NULL if it does not watch the inode. */
struct inode_watch *inotify_find(const struct inotify *inotify, const struct inode *inode);
int inotify_add(struct inotify *inotify, struct inode *inode, uint32_t mask, int number);

extern const struct object_kind inotify_kind;
