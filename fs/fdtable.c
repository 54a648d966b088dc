#include "fs/fdtable.h"

#include <fcntl.h>
#include <string.h>

enum { GROUP_SIZE = 64 };

/* Neighbouring descriptors, with a bit for each in the two masks. */
struct group {
    uint64_t open, close_on_exec;
    struct file *files[GROUP_SIZE];
};

struct fdtable {
    struct refcount refs;
    struct ledger *ledger;
    struct group *groups;
    int group_count;
    int first_free; /* every descriptor below it is open */
    struct lock_owner locks;
};

static uint64_t bit_of(int fd)
{
    return (uint64_t)1 << (fd % GROUP_SIZE);
}

int fdtable_capacity(const struct fdtable *table)
{
    return table->group_count * GROUP_SIZE;
}

static struct file *file_at(const struct fdtable *table, int fd)
{
    bool inside = fd >= 0 && fd < fdtable_capacity(table);
    return inside ? table->groups[fd / GROUP_SIZE].files[fd % GROUP_SIZE] : NULL;
}

static int make_room(struct fdtable *table, int fd)
{
    if (fd < fdtable_capacity(table))
        return 0;
    int count = MAX(table->group_count, 1);
    while (count * GROUP_SIZE <= fd)
        count *= 2;
    struct group *groups = ledger_realloc(table->ledger, table->groups, (size_t)count * sizeof *groups);
    if (!groups)
        return -ENOMEM;
    memset(groups + table->group_count, 0, (size_t)(count - table->group_count) * sizeof *groups);
    table->groups = groups;
    table->group_count = count;
    return 0;
}

/* The first descriptor from `fd` on that is open, or that is free. It lies past the table if none inside is.
 */
static int scan(const struct fdtable *table, int fd, bool open)
{
    for (; fd < fdtable_capacity(table); fd += GROUP_SIZE - fd % GROUP_SIZE) {
        uint64_t mask = table->groups[fd / GROUP_SIZE].open;
        uint64_t wanted = (open ? mask : ~mask) >> (fd % GROUP_SIZE);
        if (wanted)
            return fd + __builtin_ctzll(wanted);
    }
    return fd;
}

int fd_next(const struct fdtable *table, int fd)
{
    int next = scan(table, MAX(fd, 0), true);
    return next < fdtable_capacity(table) ? next : -1;
}

struct fdtable *fdtable_create(struct ledger *ledger)
{
    struct fdtable *table = ledger_alloc(ledger, sizeof *table);
    if (table)
        *table = (struct fdtable){.refs = REFCOUNT_ONE, .ledger = ledger};
    return table;
}

struct fdtable *fdtable_copy(const struct fdtable *table)
{
    struct fdtable *copy = fdtable_create(table->ledger);
    for (int fd = fd_next(table, 0); copy && fd >= 0; fd = fd_next(table, fd + 1))
        if (fd_replace(copy, fd, file_at(table, fd), fd_close_on_exec(table, fd)) < 0)
            fdtable_put(TAKE(copy));
    return copy;
}

struct fdtable *fdtable_get(struct fdtable *table)
{
    refcount_get(&table->refs);
    return table;
}

void fdtable_put(struct fdtable *table)
{
    if (!table || !refcount_put(&table->refs))
        return;
    for (int fd = fd_next(table, 0); fd >= 0; fd = fd_next(table, fd + 1))
        fd_close(table, fd);
    lock_owner_release(&table->locks);
    ledger_free(table->ledger, table->groups);
    ledger_free(table->ledger, table);
}

struct lock_owner *fdtable_locks(struct fdtable *table)
{
    return &table->locks;
}

bool fdtable_shared(const struct fdtable *table)
{
    return table->refs.count > 1;
}

int fdtable_unshare(struct fdtable **table)
{
    if (!fdtable_shared(*table))
        return 0;
    struct fdtable *copy = fdtable_copy(*table);
    if (!copy)
        return -ENOMEM;
    fdtable_put(*table);
    *table = copy;
    return 0;
}

void fdtable_close_on_exec(struct fdtable *table)
{
    for (int fd = fd_next(table, 0); fd >= 0; fd = fd_next(table, fd + 1))
        if (fd_close_on_exec(table, fd))
            fd_close(table, fd);
}

struct file *fd_get_any(const struct fdtable *table, int fd)
{
    struct file *file = file_at(table, fd);
    return file ? file_get(file) : NULL;
}

struct file *fd_get(const struct fdtable *table, int fd)
{
    struct file *file = file_at(table, fd);
    return file && !(file->flags & O_PATH) ? file_get(file) : NULL;
}

bool fd_close_on_exec(const struct fdtable *table, int fd)
{
    return table->groups[fd / GROUP_SIZE].close_on_exec & bit_of(fd);
}

void fd_set_close_on_exec(struct fdtable *table, int fd, bool close_on_exec)
{
    uint64_t *mask = &table->groups[fd / GROUP_SIZE].close_on_exec;
    *mask = close_on_exec ? *mask | bit_of(fd) : *mask & ~bit_of(fd);
}

int fd_replace(struct fdtable *table, int fd, struct file *file, bool close_on_exec)
{
    ASSERT(fd >= 0 && fd < FD_LIMIT);
    TRY(make_room(table, fd));
    file_get(file);
    fd_close(table, fd);
    struct group *group = &table->groups[fd / GROUP_SIZE];
    group->files[fd % GROUP_SIZE] = file;
    group->open |= bit_of(fd);
    fd_set_close_on_exec(table, fd, close_on_exec);
    return fd;
}

int fd_lowest_free(struct fdtable *table, int lowest, uint64_t limit)
{
    table->first_free = scan(table, table->first_free, false);
    int fd = scan(table, MAX(lowest, table->first_free), false);
    return fd >= FD_LIMIT || (uint64_t)fd >= limit ? -EMFILE : fd;
}

int fd_install(struct fdtable *table, struct file *file, bool close_on_exec, int lowest, uint64_t limit)
{
    return fd_replace(table, TRY(fd_lowest_free(table, lowest, limit)), file, close_on_exec);
}

int fd_close(struct fdtable *table, int fd)
{
    struct file *file = file_at(table, fd);
    if (!file)
        return -EBADF;
    struct group *group = &table->groups[fd / GROUP_SIZE];
    group->files[fd % GROUP_SIZE] = NULL;
    group->open &= ~bit_of(fd);
    table->first_free = MIN(table->first_free, fd);
    lock_owner_leave(&table->locks, file);
    file_put(file);
    return 0;
}
