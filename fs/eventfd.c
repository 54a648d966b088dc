#include "fs/eventfd.h"

#include "fs/anonymous.h"
#include "fs/file_record.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#define MAX_COUNT (UINT64_MAX - 1)

struct counter {
    struct file file;
    struct ledger *ledger;
    struct wait_queue queue;
    uint64_t count;
    bool semaphore;
};

static struct counter *counter_of(struct file *file)
{
    return CONTAINER_OF(file, struct counter, file);
}

static long counter_read(struct file *file, struct io *io, int64_t *position)
{
    struct counter *counter = counter_of(file);
    if (io->remaining < sizeof counter->count)
        return -EINVAL;
    while (!counter->count)
        TRY(file_wait(file, io, POLLIN));
    uint64_t taken = counter->semaphore ? 1 : counter->count;
    counter->count -= taken;
    wait_queue_wake(&counter->queue, POLLOUT);
    return io_give(io, &taken, sizeof taken) == sizeof taken ? (long)sizeof taken : -EFAULT;
}

static long counter_write(struct file *file, struct io *io, int64_t *position)
{
    struct counter *counter = counter_of(file);
    uint64_t added;
    if (io->remaining != sizeof added)
        return -EINVAL;
    if (io_take(io, &added, sizeof added) != sizeof added)
        return -EFAULT;
    if (added > MAX_COUNT)
        return -EINVAL;
    while (added > MAX_COUNT - counter->count)
        TRY(file_wait(file, io, POLLOUT));
    counter->count += added;
    wait_queue_wake(&counter->queue, POLLIN);
    return sizeof added;
}

static unsigned counter_poll(struct file *file)
{
    uint64_t count = counter_of(file)->count;
    return (count ? POLLIN : 0) | (count < MAX_COUNT ? POLLOUT : 0);
}

static void counter_describe(struct file *file, char *text, size_t capacity)
{
    anonymous_describe("[eventfd]", text, capacity);
}

static void counter_release(struct file *file)
{
    ledger_free(counter_of(file)->ledger, counter_of(file));
}

static const struct file_ops counter_ops = {
    .kind = &eventfd_kind,
    .read = counter_read,
    .write = counter_write,
    .seek = anonymous_seek,
    .stat = anonymous_stat,
    .poll = counter_poll,
    .describe = counter_describe,
    .release = counter_release,
};

int eventfd_create(struct ledger *ledger, uint64_t count, int flags, struct file **file)
{
    struct counter *counter = ledger_alloc(ledger, sizeof *counter);
    if (!counter)
        return -ENOMEM;
    *counter = (struct counter){.ledger = ledger, .count = count, .semaphore = flags & EFD_SEMAPHORE};
    file_init(&counter->file, &counter_ops, O_RDWR | (flags & O_NONBLOCK));
    counter->file.queue = &counter->queue;
    *file = &counter->file;
    return 0;
}

static const struct field fields[] = {FIELD_WITHIN(struct counter, count, 0, MAX_COUNT),
                                      FIELD_ANY(struct counter, semaphore)};

static void save_counter(struct saver *saver, void *file)
{
    save_fields(saver, counter_of(file), fields);
    save_file_status(saver, file);
}

static void *restore_counter(struct restorer *restorer)
{
    struct file *file = NULL;
    restore_try(restorer, eventfd_create(restorer->ledger, 0, 0, &file));
    restore_fields(restorer, counter_of(file), fields);
    return restore_file_status(restorer, file);
}

const struct object_kind eventfd_kind = {
    .tag = "evfd", .family = &file_family, .save = save_counter, .restore = restore_counter};
