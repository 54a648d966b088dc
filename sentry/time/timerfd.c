#include "sentry/time/timerfd.h"

#include "fs/anonymous.h"
#include "fs/file_record.h"
#include "sentry/time/record.h"

#include <fcntl.h>
#include <poll.h>

struct timerfd {
    struct file file;
    struct countdown countdown;
    struct wait_queue queue;
    bool expired; /* since the last read */
};

static void note_expiry(struct countdown *countdown)
{
    struct timerfd *timer = CONTAINER_OF(countdown, struct timerfd, countdown);
    timer->expired = true;
    wait_queue_wake(&timer->queue, POLLIN);
}

static long read_expiries(struct file *file, struct io *io, int64_t *position)
{
    struct timerfd *timer = timerfd_of(file);
    if (io->remaining < sizeof(uint64_t))
        return -EINVAL;
    countdown_check(&timer->countdown);
    while (!timer->expired) {
        if (io->nonblocking)
            return -EAGAIN;
        TRY(wait_queue_block(&timer->queue, io->caller, POLLIN, NEVER));
    }
    timer->expired = false;
    uint64_t count = 1 + countdown_advance(&timer->countdown);
    return io_give(io, &count, sizeof count);
}

static unsigned poll_expiries(struct file *file)
{
    const struct timerfd *timer = timerfd_of(file);
    return timer->expired ? POLLIN : 0;
}

static void describe(struct file *file, char *text, size_t capacity)
{
    anonymous_describe("[timerfd]", text, capacity);
}

static void release(struct file *file)
{
    struct timerfd *timer = CONTAINER_OF(file, struct timerfd, file);
    countdown_stop(&timer->countdown);
    ledger_free(&timer->countdown.kernel->ledger, timer);
}

extern const struct object_kind timerfd_kind;

static const struct file_ops timerfd_ops = {
    .kind = &timerfd_kind,
    .read = read_expiries,
    .seek = anonymous_seek,
    .stat = anonymous_stat,
    .poll = poll_expiries,
    .describe = describe,
    .release = release,
};

struct timerfd *timerfd_of(struct file *file)
{
    return file->ops == &timerfd_ops ? CONTAINER_OF(file, struct timerfd, file) : NULL;
}

int timerfd_open(struct kernel *kernel, clockid_t clock, int flags, struct file **file)
{
    struct timerfd *timer = ledger_alloc(&kernel->ledger, sizeof *timer);
    if (!timer)
        return -ENOMEM;
    file_init(&timer->file, &timerfd_ops, O_RDWR | flags);
    timer->file.queue = &timer->queue;
    countdown_init(&timer->countdown, kernel, wall_clock(clock), note_expiry);
    *file = &timer->file;
    return 0;
}

struct timer_setting timerfd_get(struct timerfd *timer)
{
    return countdown_get(&timer->countdown);
}

void timerfd_set(struct timerfd *timer, struct timer_setting setting, bool absolute)
{
    timer->expired = false;
    (void)countdown_set(&timer->countdown, setting, absolute); /* a wall clock is always there */
    countdown_check(&timer->countdown);
}

static void save_timerfd(struct saver *saver, void *file)
{
    const struct timerfd *timer = CONTAINER_OF(file, struct timerfd, file);
    save_clock(saver, &timer->countdown.clock);
    save_countdown(saver, &timer->countdown);
    save_number(saver, timer->expired);
    save_file_status(saver, file);
}

static void *restore_timerfd(struct restorer *restorer)
{
    struct guest_clock clock = restore_clock(restorer);
    restore_require(restorer, clock.kind == WALL_CLOCK);
    struct file *file = NULL;
    restore_try(restorer, timerfd_open(restorer->kernel, clock.id, 0, &file));
    struct timerfd *timer = restore_made(restorer, file ? timerfd_of(file) : NULL);
    restore_countdown(restorer, &timer->countdown);
    timer->expired = restore_number(restorer, 1);
    return restore_file_status(restorer, file);
}

const struct object_kind timerfd_kind = {
    .tag = "tmfd", .family = &file_family, .save = save_timerfd, .restore = restore_timerfd};
