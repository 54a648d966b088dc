#include "fs/notify/inotify.h"

#include "fs/anonymous.h"
#include "fs/notify/state.h"
#include "fs/tree/dentry.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>

/* A name is padded to a multiple of this. */
enum { HEADER_BYTES = sizeof(struct inotify_event) };

static size_t size_of(const struct event *event)
{
    return HEADER_BYTES + event->name_bytes;
}

static bool repeats(const struct event *last, int number, const struct notice *notice)
{
    if (!last || last->number != number || last->mask != notice->mask)
        return false;
    return last->name_bytes ? notice->name.length && name_is(notice->name, (const char *)(last + 1))
                            : !notice->name.length;
}

struct event *inotify_make_event(struct inotify *inotify, int number, const struct notice *notice)
{
    size_t length = notice->name.length;
    size_t name_bytes = length ? (length / HEADER_BYTES + 1) * HEADER_BYTES : 0;
    struct event *event = ledger_alloc(inotify->fs->ledger, sizeof *event + name_bytes);
    if (!event)
        return NULL;
    *event = (struct event){
        .number = number, .mask = notice->mask, .cookie = notice->cookie, .name_bytes = (uint32_t)name_bytes};
    if (length)
        memcpy(event + 1, notice->name.text, length);
    return event;
}

void inotify_append(struct inotify *inotify, struct event *event)
{
    list_append(&inotify->events, &event->link);
    inotify->event_count++;
    inotify->queued_bytes += (int)size_of(event);
}

static void enqueue(struct inotify *inotify, int number, const struct notice *notice)
{
    bool full = inotify->event_count >= INOTIFY_MAX_EVENTS;
    if (!full && repeats(LIST_LAST_OF(&inotify->events, struct event, link), number, notice))
        return;
    struct event *event = full ? NULL : inotify_make_event(inotify, number, notice);
    if (!event && list_linked(&inotify->overflow.link))
        return;
    inotify_append(inotify, event ? event : &inotify->overflow);
    wait_queue_wake(&inotify->queue, POLLIN | POLLRDNORM);
}

static void dequeue(struct inotify *inotify, struct event *event)
{
    list_remove(&event->link);
    inotify->event_count--;
    inotify->queued_bytes -= (int)size_of(event);
    if (event != &inotify->overflow)
        ledger_free(inotify->fs->ledger, event);
}

static void free_watch(struct inode_watch *watch)
{
    tree_remove(&watch->inotify->watches, &watch->node);
    list_remove(&watch->link);
    inode_put(watch->inode);
    ledger_free(watch->inotify->fs->ledger, watch);
}

static void end_watch(struct inode_watch *watch)
{
    enqueue(watch->inotify, (int)watch->node.key, &(struct notice){.mask = IN_IGNORED});
    free_watch(watch);
}

void inotify_deliver(struct inode *inode, const struct notice *notice)
{
    LIST_FOR_EACH(watch, &inode->watches, struct inode_watch, link) {
        bool wanted =
            watch->mask & notice->mask & IN_ALL_EVENTS && !(notice->unlinked && watch->mask & IN_EXCL_UNLINK);
        if (wanted)
            enqueue(watch->inotify, (int)watch->node.key, notice);
        if (notice->mask & IN_DELETE_SELF || (wanted && watch->mask & IN_ONESHOT))
            end_watch(watch);
    }
}

static long read_events(struct file *file, struct io *io, int64_t *position)
{
    struct inotify *inotify = inotify_of(file);
    while (!inotify->event_count)
        TRY(file_wait(file, io, POLLIN));
    long done = 0;
    LIST_FOR_EACH(event, &inotify->events, struct event, link) {
        size_t size = size_of(event);
        if (size > io->remaining)
            break;
        long given = io_give(io, (const char *)event + offsetof(struct event, number), size);
        dequeue(inotify, event);
        if (given != (long)size)
            return -EFAULT;
        done += given;
    }
    return done ? done : -EINVAL;
}

static long control(struct file *file, struct caller *caller, unsigned request, guest_addr argument)
{
    return request == FIONREAD ? copy_out(caller, argument, &inotify_of(file)->queued_bytes, sizeof(int))
                               : -ENOTTY;
}

static unsigned poll_events(struct file *file)
{
    return inotify_of(file)->event_count ? POLLIN | POLLRDNORM : 0;
}

static void describe(struct file *file, char *text, size_t capacity)
{
    anonymous_describe("inotify", text, capacity);
}

static void release(struct file *file)
{
    struct inotify *inotify = inotify_of(file);
    TREE_FOR_EACH(watch, &inotify->watches, struct inode_watch, node)
        free_watch(watch);
    LIST_FOR_EACH(event, &inotify->events, struct event, link)
        dequeue(inotify, event);
    inotify->fs->inotify_count--;
    ledger_free(inotify->fs->ledger, inotify);
}

static const struct file_ops inotify_ops = {
    .kind = &inotify_kind,
    .read = read_events,
    .seek = anonymous_seek,
    .ioctl = control,
    .stat = anonymous_stat,
    .poll = poll_events,
    .describe = describe,
    .release = release,
};

int inotify_create(struct fs *fs, int flags, struct file **file)
{
    if (fs->inotify_count >= INOTIFY_MAX_INSTANCES)
        return -EMFILE;
    struct inotify *inotify = ledger_alloc(fs->ledger, sizeof *inotify);
    if (!inotify)
        return -ENOMEM;
    *inotify = (struct inotify){.fs = fs, .overflow = {.number = -1, .mask = IN_Q_OVERFLOW}};
    file_init(&inotify->file, &inotify_ops, O_RDONLY | (flags & IN_NONBLOCK));
    inotify->file.queue = &inotify->queue;
    fs->inotify_count++;
    *file = &inotify->file;
    return 0;
}

bool file_is_inotify(const struct file *file)
{
    return file->ops == &inotify_ops;
}

int inotify_add(struct inotify *inotify, struct inode *inode, uint32_t mask, int number)
{
    struct inode_watch *watch = ledger_alloc(inode->fs->ledger, sizeof *watch);
    if (!watch)
        return -ENOSPC;
    *watch = (struct inode_watch){.inotify = inotify, .inode = inode_get(inode), .mask = mask};
    list_append(&inode->watches, &watch->link);
    tree_insert(&inotify->watches, &watch->node, (uint64_t)number);
    return 0;
}

struct inode_watch *inotify_find(const struct inotify *inotify, const struct inode *inode)
{
    LIST_FOR_EACH(watch, &inode->watches, struct inode_watch, link)
        if (watch->inotify == inotify)
            return watch;
    return NULL;
}

int inotify_watch(struct file *file, struct caller *caller, struct dentry *dentry, uint32_t mask)
{
    struct inode *inode = dentry->inode;
    if (mask & IN_ONLYDIR && !S_ISDIR(inode->mode))
        return -ENOTDIR;
    TRY(inode_permit(inode, caller, R_OK));
    struct inotify *inotify = inotify_of(file);
    struct inode_watch *watch = inotify_find(inotify, inode);
    if (watch) {
        if (mask & IN_MASK_CREATE)
            return -EEXIST;
        watch->mask = mask & IN_MASK_ADD ? watch->mask | mask : mask;
        return (int)watch->node.key;
    }
    if (inotify->last_number == INT_MAX)
        return -ENOSPC;
    TRY(inotify_add(inotify, inode, mask, inotify->last_number + 1));
    return ++inotify->last_number;
}

int inotify_unwatch(struct file *file, int number)
{
    struct inode_watch *watch =
        TREE_ENTRY(tree_find(&inotify_of(file)->watches, (uint64_t)number), struct inode_watch, node);
    if (!watch)
        return -EINVAL;
    end_watch(watch);
    return 0;
}
