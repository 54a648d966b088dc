#include "fs/record.h"
#include "fs/notify/state.h"

#include <limits.h>
#include <string.h>

static void save_event(struct saver *saver, const struct event *event)
{
    const char *name = (const char *)(event + 1);
    save_signed(saver, event->number);
    save_number(saver, event->mask);
    save_number(saver, event->cookie);
    save_bytes(saver, name, event->name_bytes ? strlen(name) : 0);
}

static void restore_event(struct restorer *restorer, struct inotify *inotify)
{
    int number = (int)restore_signed(restorer, inotify->overflow.number, INT_MAX);
    struct notice notice = {0};
    notice.mask = (uint32_t)restore_number(restorer, UINT32_MAX);
    notice.cookie = (uint32_t)restore_number(restorer, UINT32_MAX);
    notice.name.text = restore_bytes(restorer, NAME_MAX, &notice.name.length);
    struct event *event = number == inotify->overflow.number
                              ? &inotify->overflow
                              : restore_made(restorer, inotify_make_event(inotify, number, &notice));
    restore_require(restorer, !list_linked(&event->link));
    inotify_append(inotify, event);
}

static void save_inotify(struct saver *saver, void *file)
{
    const struct inotify *inotify = inotify_of(file);
    save_number(saver, (unsigned)inotify->last_number);
    save_number(saver, (unsigned)inotify->event_count);
    LIST_FOR_EACH(event, &inotify->events, struct event, link)
        save_event(saver, event);
    save_file_status(saver, file);
}

static void *restore_inotify(struct restorer *restorer)
{
    struct file *file = NULL;
    restore_try(restorer, inotify_create(restorer->fs, 0, &file));
    inotify_of(file)->last_number = (int)restore_number(restorer, INT_MAX);
    for (size_t count = restore_count(restorer, INOTIFY_MAX_EVENTS + 1); count; count--)
        restore_event(restorer, inotify_of(file));
    return restore_file_status(restorer, file);
}

/* These are links because a watch can lead back to its own file, through /proc/PID/fd. */
static void save_watches(struct saver *saver, void *file)
{
    const struct tree *watches = &inotify_of(file)->watches;
    save_number(saver, watches->count);
    TREE_FOR_EACH(watch, watches, struct inode_watch, node) {
        save_inode(saver, watch->inode);
        save_number(saver, watch->node.key);
        save_number(saver, watch->mask);
    }
}

static void restore_watches(struct restorer *restorer, void *file)
{
    struct inotify *inotify = inotify_of(file);
    for (size_t count = restore_count(restorer, SIZE_MAX); count; count--) {
        struct inode *inode = restore_inode(restorer);
        uint64_t number = restore_number(restorer, (uint64_t)inotify->last_number);
        uint32_t mask = (uint32_t)restore_number(restorer, UINT32_MAX);
        restore_require(restorer, !tree_find(&inotify->watches, number) && !inotify_find(inotify, inode));
        restore_try(restorer, inotify_add(inotify, inode, mask, (int)number));
    }
}

const struct object_kind inotify_kind = {.tag = "inot",
                                         .family = &file_family,
                                         .save = save_inotify,
                                         .restore = restore_inotify,
                                         .save_links = save_watches,
                                         .restore_links = restore_watches};
