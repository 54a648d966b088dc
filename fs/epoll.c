#include "fs/epoll.h"

#include "fs/anonymous.h"
#include "fs/epoll_state.h"

#include <fcntl.h>

/* Linux's bound on a chain of sets, in links. It also bounds every recursion here. */
enum { MAX_NESTING = 4 };
enum { BATCH_SIZE = 128 };
enum { READABLE = EPOLLIN | EPOLLRDNORM };

#define MODE_BITS (EPOLLET | EPOLLONESHOT | EPOLLEXCLUSIVE | EPOLLWAKEUP)
#define EXCLUSIVE_BITS (EPOLLIN | EPOLLOUT | EPOLLERR | EPOLLHUP | EPOLLWAKEUP | EPOLLET | EPOLLEXCLUSIVE)

/* ---- Entries ---- */

/* Announcing once between looks keeps a web of nested sets from being woken along each of its paths. */
static void mark_ready(struct entry *entry)
{
    struct epoll *epoll = entry->epoll;
    if (!list_linked(&entry->ready_link))
        list_append(&epoll->ready, &entry->ready_link);
    if (epoll->announced)
        return;
    epoll->announced = true;
    wait_queue_wake(&epoll->queue, READABLE);
}

static void entry_woken(struct waiter *waiter, unsigned events)
{
    mark_ready(CONTAINER_OF(waiter, struct entry, waiter));
}

static unsigned entry_events(const struct entry *entry)
{
    return file_poll_for(entry->file, entry->waiter.events);
}

static void entry_remove(struct entry *entry)
{
    tree_remove(&entry->epoll->entries, &entry->node);
    list_remove(&entry->ready_link);
    list_remove(&entry->nested_link);
    list_remove(&entry->watcher.link);
    wait_queue_remove(&entry->waiter);
    ledger_free(entry->epoll->ledger, entry);
}

static void entry_closed(struct file_watcher *watcher)
{
    entry_remove(CONTAINER_OF(watcher, struct entry, watcher));
}

static void entry_arm(struct entry *entry, struct epoll_event event)
{
    entry->mode = event.events & MODE_BITS;
    entry->data = event.data;
    entry->waiter.events = (event.events & ~MODE_BITS) | EPOLLERR | EPOLLHUP;
    if (entry_events(entry))
        mark_ready(entry);
}

static struct entry *entry_find(const struct epoll *epoll, int fd, const struct file *target)
{
    struct tree_node *node = tree_find(&epoll->entries, (uint64_t)fd);
    for (; node && node->key == (uint64_t)fd; node = tree_next(node))
        if (TREE_ENTRY(node, struct entry, node)->file == target)
            return TREE_ENTRY(node, struct entry, node);
    return NULL;
}

static struct entry *entry_create(struct epoll *epoll, int fd, struct file *target)
{
    struct entry *entry = ledger_alloc(epoll->ledger, sizeof *entry);
    if (!entry)
        return NULL;
    *entry = (struct entry){
        .epoll = epoll, .file = target, .waiter.woken = entry_woken, .watcher.closed = entry_closed};
    tree_insert(&epoll->entries, &entry->node, (uint64_t)fd);
    list_append(&target->watchers, &entry->watcher.link);
    if (file_is_epoll(target))
        list_append(&epoll->nested, &entry->nested_link);
    if (target->queue)
        wait_queue_add(target->queue, &entry->waiter);
    return entry;
}

/* ---- Nesting ---- */

enum direction { INWARD, OUTWARD };

typedef int neighbour_visitor(struct epoll *epoll, enum direction direction);

/* Visits the sets that this one watches, or those that watch it. Returns the greatest answer, or -1. */
static int visit_neighbours(struct epoll *epoll, enum direction direction, neighbour_visitor *visit)
{
    int greatest = -1;
    if (direction == INWARD) {
        LIST_FOR_EACH(entry, &epoll->nested, struct entry, nested_link) {
            int answer = visit(epoll_of(entry->file), direction);
            greatest = MAX(greatest, answer);
        }
        return greatest;
    }
    LIST_FOR_EACH(watcher, &epoll->file.watchers, struct file_watcher, link) {
        if (watcher->closed != entry_closed)
            continue;
        int answer = visit(CONTAINER_OF(watcher, struct entry, watcher)->epoll, direction);
        greatest = MAX(greatest, answer);
    }
    return greatest;
}

/* In links. It leaves a mark on every set that it reaches, so it walks each only once. */
static int longest_chain(struct epoll *epoll, enum direction direction)
{
    if (!epoll->chain)
        epoll->chain = visit_neighbours(epoll, direction, longest_chain) + 2;
    return epoll->chain - 1;
}

static int clear_marks(struct epoll *epoll, enum direction direction)
{
    if (!epoll->chain)
        return 0;
    epoll->chain = 0;
    return visit_neighbours(epoll, direction, clear_marks);
}

static int check_nesting(struct epoll *outer, struct epoll *inner)
{
    int below = longest_chain(inner, INWARD);
    bool cycle = outer->chain != 0;
    clear_marks(inner, INWARD);
    int above = longest_chain(outer, OUTWARD);
    clear_marks(outer, OUTWARD);
    return cycle || above + 1 + below > MAX_NESTING ? -ELOOP : 0;
}

int epoll_add_entry(struct epoll *epoll, int fd, struct file *target, struct entry **entry)
{
    if (file_is_epoll(target))
        TRY(check_nesting(epoll, epoll_of(target)));
    if (entry_find(epoll, fd, target))
        return -EEXIST;
    *entry = entry_create(epoll, fd, target);
    return *entry ? 0 : -ENOMEM;
}

/* EPOLLEXCLUSIVE promises to wake one or more of a file's sets, and all of them wake. */
int epoll_control(struct file *file, int operation, int fd, struct file *target, struct epoll_event event)
{
    if (!target->ops->poll)
        return -EPERM;
    if (file == target || !file_is_epoll(file))
        return -EINVAL;
    if (operation != EPOLL_CTL_DEL && event.events & EPOLLEXCLUSIVE &&
        (operation == EPOLL_CTL_MOD || file_is_epoll(target) || event.events & ~EXCLUSIVE_BITS))
        return -EINVAL;

    struct epoll *epoll = epoll_of(file);
    struct entry *entry = entry_find(epoll, fd, target);
    switch (operation) {
    case EPOLL_CTL_ADD:
        TRY(epoll_add_entry(epoll, fd, target, &entry));
        entry_arm(entry, event);
        return 0;
    case EPOLL_CTL_DEL:
        if (!entry)
            return -ENOENT;
        entry_remove(entry);
        return 0;
    case EPOLL_CTL_MOD:
        if (!entry)
            return -ENOENT;
        if (entry->mode & EPOLLEXCLUSIVE)
            return -EINVAL;
        entry_arm(entry, event);
        return 0;
    default:
        return -EINVAL;
    }
}

/* ---- Waiting ---- */

/* Events on their way to the guest. Their entries stay on the ready list until the copy has worked. */
struct batch {
    struct epoll_event events[BATCH_SIZE];
    struct entry *entries[BATCH_SIZE];
    size_t count;
};

static void fill_batch(struct epoll *epoll, struct batch *batch, size_t limit)
{
    batch->count = 0;
    LIST_FOR_EACH(entry, &epoll->ready, struct entry, ready_link) {
        if (batch->count == limit)
            return;
        unsigned events = entry_events(entry);
        if (!events) {
            list_remove(&entry->ready_link);
            continue;
        }
        batch->events[batch->count] = (struct epoll_event){.events = events, .data = entry->data};
        batch->entries[batch->count++] = entry;
    }
}

static void entry_delivered(struct entry *entry, struct list *still_ready)
{
    list_remove(&entry->ready_link);
    if (entry->mode & EPOLLONESHOT)
        entry->waiter.events = 0;
    else if (!(entry->mode & EPOLLET))
        list_append(still_ready, &entry->ready_link);
}

static long deliver(struct epoll *epoll, struct caller *caller, guest_addr out, size_t capacity)
{
    struct list still_ready = {0};
    struct batch batch;
    size_t done = 0;
    bool faulted = false;
    while (done < capacity && !faulted && !list_empty(&epoll->ready)) {
        fill_batch(epoll, &batch, MIN(capacity - done, BATCH_SIZE));
        size_t size = sizeof batch.events[0];
        size_t stored =
            caller->ops->write(caller, out + done * size, batch.events, batch.count * size) / size;
        for (size_t i = 0; i < MIN(stored, batch.count); i++)
            entry_delivered(batch.entries[i], &still_ready);
        done += stored;
        faulted = stored < batch.count;
    }
    /* Level-triggered entries go to the back, so that a small `capacity` starves none. */
    LIST_FOR_EACH(entry, &still_ready, struct entry, ready_link) {
        list_remove(&entry->ready_link);
        list_append(&epoll->ready, &entry->ready_link);
    }
    epoll->announced = false;
    return faulted && !done ? -EFAULT : (long)done;
}

long epoll_collect(struct file *file, struct caller *caller, guest_addr out, size_t capacity,
                   nanoseconds deadline)
{
    struct epoll *epoll = epoll_of(file);
    for (int slept = 0;; slept = wait_queue_block(&epoll->queue, caller, READABLE, deadline)) {
        long count = deliver(epoll, caller, out, capacity);
        if (count || !deadline || slept == -ETIMEDOUT)
            return count;
        TRY(slept);
    }
}

/* ---- The file ---- */

static unsigned epoll_poll(struct file *file)
{
    struct epoll *epoll = epoll_of(file);
    struct entry *entry;
    while ((entry = LIST_FIRST_OF(&epoll->ready, struct entry, ready_link)) && !entry_events(entry))
        list_remove(&entry->ready_link);
    epoll->announced = false;
    return entry ? READABLE : 0;
}

static long epoll_ioctl(struct file *file, struct caller *caller, unsigned request, guest_addr argument)
{
    return -EINVAL;
}

static void epoll_describe(struct file *file, char *text, size_t capacity)
{
    anonymous_describe("[eventpoll]", text, capacity);
}

static void epoll_release(struct file *file)
{
    struct epoll *epoll = epoll_of(file);
    TREE_FOR_EACH(entry, &epoll->entries, struct entry, node)
        entry_remove(entry);
    ledger_free(epoll->ledger, epoll);
}

static const struct file_ops epoll_ops = {
    .kind = &epoll_kind,
    .seek = anonymous_seek,
    .ioctl = epoll_ioctl,
    .stat = anonymous_stat,
    .poll = epoll_poll,
    .describe = epoll_describe,
    .release = epoll_release,
};

bool file_is_epoll(const struct file *file)
{
    return file->ops == &epoll_ops;
}

int epoll_open(struct ledger *ledger, struct file **file)
{
    struct epoll *epoll = ledger_alloc(ledger, sizeof *epoll);
    if (!epoll)
        return -ENOMEM;
    file_init(&epoll->file, &epoll_ops, O_RDWR);
    epoll->file.queue = &epoll->queue;
    epoll->ledger = ledger;
    *file = &epoll->file;
    return 0;
}
