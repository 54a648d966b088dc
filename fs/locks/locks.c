#include "fs/locks/locks.h"

#include "fs/locks/state.h"

#include <fcntl.h>

/* Marks the key of a file's flocks. */
#define WHOLE_FILE_SPACE ((uint64_t)1 << 63)

/* Linux follows a chain of waiting owners no further. */
enum { MAX_DEADLOCK_STEPS = 10 };

struct request {
    struct list link;
    struct locked_file *file;
    struct lock_owner *owner;
    struct lock lock;
};

/* Pipes and sockets have no inode in the tree, so a file is known by its numbers. */
static uint64_t key_of(struct file *file)
{
    struct stat stat;
    file_stat(file, &stat);
    return (stat.st_ino ^ (stat.st_dev << 48)) & ~WHOLE_FILE_SPACE;
}

static struct locked_file *find_file(struct fs *fs, uint64_t key)
{
    return TREE_ENTRY(tree_find(&fs->locked_files, key), struct locked_file, node);
}

static struct locked_file *get_file(struct fs *fs, uint64_t key)
{
    struct locked_file *file = find_file(fs, key);
    if (file) {
        refcount_get(&file->refs);
    } else if ((file = ledger_alloc(fs->ledger, sizeof *file))) {
        *file = (struct locked_file){.refs = REFCOUNT_ONE, .fs = fs};
        tree_insert(&fs->locked_files, &file->node, key);
    }
    return file;
}

static void put_file(struct locked_file *file)
{
    if (!refcount_put(&file->refs))
        return;
    tree_remove(&file->fs->locked_files, &file->node);
    ledger_free(file->fs->ledger, file);
}

static struct holding *find_holding(const struct lock_owner *owner, uint64_t key)
{
    return TREE_ENTRY(tree_find(&owner->holdings, key), struct holding, node);
}

static struct holding *make_holding(struct lock_owner *owner, struct locked_file *file)
{
    struct holding *holding = find_holding(owner, file->node.key);
    if (!holding && (holding = ledger_alloc(file->fs->ledger, sizeof *holding))) {
        *holding = (struct holding){.owner = owner, .file = file};
        refcount_get(&file->refs);
        tree_insert(&owner->holdings, &holding->node, file->node.key);
    }
    return holding;
}

static struct tree *ranges_for(struct locked_file *file, int type)
{
    return type == F_RDLCK ? &file->shared : &file->exclusive;
}

static void attach(struct holding *holding, struct record *record, struct lock lock)
{
    *record = (struct record){.range.own = {lock.end, holding->owner}, .lock = lock};
    ranges_insert(ranges_for(holding->file, lock.type), &record->range, lock.start);
    tree_insert(&holding->records, &record->in_holding, lock.start);
}

static void detach(struct holding *holding, struct record *record)
{
    tree_remove(ranges_for(holding->file, record->lock.type), &record->range.node);
    tree_remove(&holding->records, &record->in_holding);
}

static void drop_holding(struct holding *holding)
{
    if (!holding)
        return;
    struct locked_file *file = holding->file;
    TREE_FOR_EACH(record, &holding->records, struct record, in_holding) {
        detach(holding, record);
        ledger_free(file->fs->ledger, record);
    }
    tree_remove(&holding->owner->holdings, &holding->node);
    ledger_free(file->fs->ledger, holding);
    wait_queue_wake(&file->queue, ALL_EVENTS);
    put_file(file);
}

/* The holding's first record that overlaps [start, end). */
static struct record *find_own(const struct holding *holding, uint64_t start, uint64_t end)
{
    struct record *record = TREE_ENTRY(tree_floor(&holding->records, start), struct record, in_holding);
    if (!record || record->lock.end <= start)
        record = TREE_ENTRY(tree_ceiling(&holding->records, start), struct record, in_holding);
    return record && record->lock.start < end ? record : NULL;
}

static const struct record *find_conflict(const struct request *request)
{
    struct lock lock = request->lock;
    if (lock.type == F_UNLCK)
        return NULL;
    struct range *found =
        ranges_find_foreign(&request->file->exclusive, request->owner, lock.start, lock.end);
    if (lock.type == F_WRLCK) {
        struct range *shared =
            ranges_find_foreign(&request->file->shared, request->owner, lock.start, lock.end);
        if (shared && (!found || shared->node.key < found->node.key))
            found = shared;
    }
    return found ? CONTAINER_OF(found, struct record, range) : NULL;
}

/* Widens the lock over the records of its type that touch its ends. */
static struct lock merged(const struct holding *holding, struct lock lock)
{
    const struct record *before = lock.start ? find_own(holding, lock.start - 1, lock.start) : NULL;
    const struct record *after = find_own(holding, lock.end, lock.end + 1);
    if (before && before->lock.type == lock.type)
        lock.start = before->lock.start;
    if (after && after->lock.type == lock.type)
        lock.end = after->lock.end;
    return lock;
}

/* Frees [start, end) of the holding's records. It fails, before any change, only if it must split one. */
static int clear(struct holding *holding, uint64_t start, uint64_t end)
{
    struct ledger *ledger = holding->file->fs->ledger;
    for (struct record *record; (record = find_own(holding, start, end));) {
        struct lock head = record->lock, tail = record->lock;
        head.end = start;
        tail.start = end;
        bool keeps_head = head.start < head.end, keeps_tail = tail.start < tail.end;
        struct record *second = keeps_head && keeps_tail ? ledger_alloc_raw(ledger, sizeof *second) : record;
        if (!second)
            return -ENOLCK;
        detach(holding, record);
        if (keeps_head)
            attach(holding, record, head);
        if (keeps_tail)
            attach(holding, second, tail);
        if (!keeps_head && !keeps_tail)
            ledger_free(ledger, record);
        wait_queue_wake(&holding->file->queue, ALL_EVENTS);
    }
    return 0;
}

static int add(struct holding *holding, struct lock lock)
{
    struct ledger *ledger = holding->file->fs->ledger;
    struct record *record = ledger_alloc_raw(ledger, sizeof *record);
    lock = merged(holding, lock);
    if (!record || clear(holding, lock.start, lock.end) < 0) {
        ledger_free(ledger, record);
        return -ENOLCK;
    }
    attach(holding, record, lock);
    return 0;
}

static bool would_deadlock(const struct request *request)
{
    const struct request *step = request;
    for (int count = 0; step && count <= MAX_DEADLOCK_STEPS; count++) {
        const struct record *conflict = find_conflict(step);
        if (!conflict)
            return false;
        if (conflict->range.own.owner == request->owner)
            return true;
        step = LIST_LAST_OF(&conflict->range.own.owner->waits, struct request, link);
    }
    return false;
}

static int wait_for_turn(struct request *request, struct caller *waiter)
{
    while (find_conflict(request)) {
        if (!waiter)
            return -EAGAIN;
        if (request->lock.pid != LOCK_NO_PID) {
            if (would_deadlock(request))
                return -EDEADLK;
            list_append(&request->owner->waits, &request->link);
        }
        int result = wait_queue_block(&request->file->queue, waiter, ALL_EVENTS, NEVER);
        list_remove(&request->link);
        TRY(result);
    }
    return 0;
}

static int serve(struct request *request, struct caller *waiter)
{
    TRY(wait_for_turn(request, waiter));
    struct holding *holding = make_holding(request->owner, request->file);
    if (!holding)
        return -ENOLCK;
    struct lock lock = request->lock;
    int result = lock.type == F_UNLCK ? clear(holding, lock.start, lock.end) : add(holding, lock);
    if (!holding->records.count)
        drop_holding(holding);
    return result;
}

int lock_set_by_key(struct fs *fs, uint64_t key, struct lock_owner *owner, struct lock lock,
                    struct caller *waiter)
{
    if (lock.type == F_UNLCK && !find_holding(owner, key))
        return 0;
    struct request request = {.file = get_file(fs, key), .owner = owner, .lock = lock};
    if (!request.file)
        return -ENOLCK;
    int result = serve(&request, waiter);
    put_file(request.file);
    return result;
}

int lock_set(struct fs *fs, struct file *file, struct lock_owner *owner, struct lock lock,
             struct caller *waiter)
{
    return lock_set_by_key(fs, key_of(file), owner, lock, waiter);
}

int lock_set_whole(struct fs *fs, struct file *file, int type, struct caller *waiter)
{
    uint64_t key = key_of(file) | WHOLE_FILE_SPACE;
    struct holding *holding = find_holding(&file->locks, key);
    if (holding && find_own(holding, 0, LOCK_NO_END)->lock.type == type)
        return 0;
    drop_holding(holding);
    return lock_set_by_key(fs, key, &file->locks, (struct lock){type, 0, LOCK_NO_END, LOCK_NO_PID}, waiter);
}

void lock_test(struct fs *fs, struct file *file, struct lock_owner *owner, struct lock *lock)
{
    uint64_t key = key_of(file);
    struct request request = {.file = find_file(fs, key), .owner = owner, .lock = *lock};
    const struct holding *holding = lock->type == F_UNLCK ? find_holding(owner, key) : NULL;
    const struct record *found = NULL;
    if (holding)
        found = find_own(holding, lock->start, lock->end);
    else if (request.file)
        found = find_conflict(&request);
    if (found)
        *lock = found->lock;
    else
        lock->type = F_UNLCK;
}

void lock_owner_leave(struct lock_owner *owner, struct file *file)
{
    if (owner->holdings.count && !(file->flags & O_PATH))
        drop_holding(find_holding(owner, key_of(file)));
}

void lock_owner_release(struct lock_owner *owner)
{
    TREE_FOR_EACH(holding, &owner->holdings, struct holding, node)
        drop_holding(holding);
}
