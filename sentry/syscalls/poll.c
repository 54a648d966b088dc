/* poll, select and epoll. A deadline of 0 only looks. */
#include "fs/poll.h"
#include "fs/epoll.h"
#include "sentry/signal/signal.h"
#include "sentry/syscalls/syscalls.h"

#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/time.h>

/* Working memory for one call. Small calls need none from the ledger, so they work at the memory limit. */
struct scratch {
    struct ledger *ledger;
    void *allocated;
    max_align_t small[128];
};

static void *scratch_reserve(struct scratch *scratch, struct task *task, size_t size)
{
    scratch->ledger = &task->kernel->ledger;
    scratch->allocated = size > sizeof scratch->small ? ledger_alloc(scratch->ledger, size) : NULL;
    return size > sizeof scratch->small ? scratch->allocated : memset(scratch->small, 0, size);
}

static void scratch_release(struct scratch *scratch)
{
    ledger_free(scratch->ledger, scratch->allocated);
}

/* Declare it only just before its scratch_reserve. */
#define AUTO_SCRATCH                  \
    UNZEROED CLEANUP(scratch_release) \
    struct scratch

static long wait_for_items(struct task *task, struct poll_item *items, size_t count, nanoseconds deadline)
{
    long ready = poll_wait(&task->caller, task->files, items, count, deadline);
    return ready == -ERESTARTSYS || (!ready && signal_pending(task)) ? -ERESTARTNOHAND : ready;
}

static nanoseconds deadline_for(struct task *task, struct timespec timeout)
{
    nanoseconds duration = from_timespec(timeout);
    return duration ? task_deadline(task, duration) : 0;
}

static int load_deadline(struct task *task, guest_addr address, nanoseconds *deadline)
{
    *deadline = NEVER;
    if (!address)
        return 0;
    struct timespec timeout;
    TRY(copy_in(&task->caller, &timeout, address, sizeof timeout));
    if (!timespec_valid(timeout))
        return -EINVAL;
    *deadline = deadline_for(task, timeout);
    return 0;
}

/* Writes back the time left, with its fraction in `unit`s. A call that cannot must not be restarted. */
static long store_time_left(struct task *task, long result, guest_addr address, nanoseconds deadline,
                            nanoseconds unit)
{
    if (!deadline || deadline == NEVER)
        return result;
    nanoseconds now = monotonic_now();
    struct timespec left = to_timespec(MAX(deadline - now, 0));
    left.tv_nsec /= unit;
    bool stored = !copy_out(&task->caller, address, &left, sizeof left);
    return !stored && result == -ERESTARTNOHAND ? -EINTR : result;
}

/* ---- poll ---- */

static long poll_array(struct task *task, guest_addr array, size_t count, nanoseconds deadline)
{
    if (count > task->process->limits[RLIMIT_NOFILE].rlim_cur)
        return -EINVAL;
    AUTO_SCRATCH scratch;
    struct poll_item *items =
        scratch_reserve(&scratch, task, count * (sizeof *items + sizeof(struct pollfd)));
    if (!items)
        return -ENOMEM;
    struct pollfd *requests = (struct pollfd *)(items + count);
    TRY(copy_in(&task->caller, requests, array, count * sizeof *requests));
    for (size_t i = 0; i < count; i++) {
        items[i].fd = requests[i].fd;
        items[i].wanted = (uint16_t)requests[i].events | POLLERR | POLLHUP;
    }

    long ready = wait_for_items(task, items, count, deadline);
    for (size_t i = 0; i < count; i++)
        requests[i].revents = (short)items[i].found;
    TRY(copy_out(&task->caller, array, requests, count * sizeof *requests));
    return ready;
}

long sys_poll(struct task *task, guest_addr array, unsigned count, int milliseconds)
{
    nanoseconds deadline = milliseconds ? NEVER : 0;
    if (milliseconds > 0)
        deadline = task_deadline(task, milliseconds * MILLISECOND);
    long ready = poll_array(task, array, count, deadline);
    return ready == -ERESTARTNOHAND && milliseconds > 0 ? -ERESTART_RESTARTBLOCK : ready;
}

long sys_ppoll(struct task *task, guest_addr array, unsigned count, guest_addr timeout, guest_addr mask,
               size_t mask_size)
{
    nanoseconds deadline;
    TRY(load_deadline(task, timeout, &deadline));
    TRY(signal_set_call_mask(task, mask, mask_size));
    return store_time_left(task, poll_array(task, array, count, deadline), timeout, deadline, 1);
}

/* ---- select ---- */

enum { SET_COUNT = 3, WORD_BITS = 64 };

/* What puts a descriptor in the read, write and exception sets, and the bit that records the request. */
static const struct {
    unsigned events, mark;
} set_kinds[SET_COUNT] = {
    {POLLIN | POLLRDNORM | POLLRDBAND | POLLHUP | POLLERR, POLLIN},
    {POLLOUT | POLLWRNORM | POLLWRBAND | POLLERR, POLLOUT},
    {POLLPRI, POLLPRI},
};

/* The three sets, one after another. */
struct sets {
    uint64_t *bits;
    size_t words; /* in each */
    int limit;
};

static uint64_t *word_for(const struct sets *sets, size_t set, int fd)
{
    return &sets->bits[set * sets->words + (size_t)fd / WORD_BITS];
}

/* Counts the descriptors in any set, and describes them if `items` is not NULL. */
static long gather_items(const struct sets *sets, const struct fdtable *table, struct poll_item *items)
{
    long count = 0;
    for (int fd = 0; fd < sets->limit; fd++) {
        unsigned wanted = 0;
        for (size_t set = 0; set < SET_COUNT; set++)
            if (*word_for(sets, set, fd) >> (fd % WORD_BITS) & 1)
                wanted |= set_kinds[set].events;
        if (!wanted)
            continue;
        if (fd_next(table, fd) != fd)
            return -EBADF;
        if (items)
            items[count] = (struct poll_item){.fd = fd, .wanted = wanted};
        count++;
    }
    return count;
}

static long scatter_results(const struct sets *sets, const struct poll_item *items, size_t count)
{
    memset(sets->bits, 0, SET_COUNT * sets->words * sizeof *sets->bits);
    long ready = 0;
    for (const struct poll_item *item = items; item < items + count; item++)
        for (size_t set = 0; set < SET_COUNT; set++)
            if (item->wanted & set_kinds[set].mark && item->found & (set_kinds[set].events | POLLNVAL)) {
                *word_for(sets, set, item->fd) |= (uint64_t)1 << (item->fd % WORD_BITS);
                ready++;
            }
    return ready;
}

static long wait_for_sets(struct task *task, const struct sets *sets, nanoseconds deadline)
{
    size_t count = (size_t)TRY(gather_items(sets, task->files, NULL));
    AUTO_SCRATCH scratch;
    struct poll_item *items = scratch_reserve(&scratch, task, count * sizeof *items);
    if (!items)
        return -ENOMEM;
    gather_items(sets, task->files, items);
    TRY(wait_for_items(task, items, count, deadline));
    return scatter_results(sets, items, count);
}

static long select_sets(struct task *task, int limit, const guest_addr addresses[SET_COUNT],
                        nanoseconds deadline)
{
    if (limit < 0)
        return -EINVAL;
    struct sets sets = {.limit = MIN(limit, MAX(fdtable_capacity(task->files), WORD_BITS))};
    sets.words = ((size_t)sets.limit + WORD_BITS - 1) / WORD_BITS;
    size_t size = sets.words * sizeof *sets.bits;
    AUTO_SCRATCH scratch;
    sets.bits = scratch_reserve(&scratch, task, SET_COUNT * size);
    if (!sets.bits)
        return -ENOMEM;

    for (size_t set = 0; set < SET_COUNT; set++)
        if (addresses[set])
            TRY(copy_in(&task->caller, word_for(&sets, set, 0), addresses[set], size));
    long ready = TRY(wait_for_sets(task, &sets, deadline));
    for (size_t set = 0; set < SET_COUNT; set++)
        if (addresses[set])
            TRY(copy_out(&task->caller, addresses[set], word_for(&sets, set, 0), size));
    return ready;
}

long sys_select(struct task *task, int limit, guest_addr reads, guest_addr writes, guest_addr exceptions,
                guest_addr timeout)
{
    nanoseconds deadline = NEVER;
    if (timeout) {
        struct timeval given;
        TRY(copy_in(&task->caller, &given, timeout, sizeof given));
        const long per_second = SECOND / MICROSECOND;
        struct timespec time = {.tv_nsec = given.tv_usec % per_second * MICROSECOND};
        if (__builtin_add_overflow(given.tv_sec, given.tv_usec / per_second, &time.tv_sec) ||
            !timespec_valid(time))
            return -EINVAL;
        deadline = deadline_for(task, time);
    }
    long ready = select_sets(task, limit, (guest_addr[]){reads, writes, exceptions}, deadline);
    return store_time_left(task, ready, timeout, deadline, MICROSECOND);
}

long sys_pselect6(struct task *task, int limit, guest_addr reads, guest_addr writes, guest_addr exceptions,
                  guest_addr timeout, guest_addr mask_argument)
{
    struct io_segment mask = {0};
    if (mask_argument)
        TRY(copy_in(&task->caller, &mask, mask_argument, sizeof mask));
    nanoseconds deadline;
    TRY(load_deadline(task, timeout, &deadline));
    TRY(signal_set_call_mask(task, mask.base, mask.size));
    long ready = select_sets(task, limit, (guest_addr[]){reads, writes, exceptions}, deadline);
    return store_time_left(task, ready, timeout, deadline, 1);
}

/* ---- epoll ---- */

long sys_epoll_create(struct task *task, int size)
{
    return size > 0 ? sys_epoll_create1(task, 0) : -EINVAL;
}

long sys_epoll_create1(struct task *task, int flags)
{
    if (flags & ~EPOLL_CLOEXEC)
        return -EINVAL;
    AUTO_FILE file = NULL;
    TRY(epoll_open(&task->kernel->ledger, &file));
    return task_install_file(task, file, flags & EPOLL_CLOEXEC);
}

long sys_epoll_ctl(struct task *task, int epoll_fd, int operation, int fd, guest_addr event_address)
{
    struct epoll_event event = {0};
    if (operation != EPOLL_CTL_DEL)
        TRY(copy_in(&task->caller, &event, event_address, sizeof event));
    AUTO_FILE file = fd_get(task->files, epoll_fd);
    AUTO_FILE target = fd_get(task->files, fd);
    return file && target ? epoll_control(file, operation, fd, target, event) : -EBADF;
}

/* Linux never restarts it, not even after a stop. */
static long wait_for_events(struct task *task, int fd, guest_addr out, int capacity, nanoseconds deadline)
{
    AUTO_FILE file = call_file(task, fd);
    if (!file)
        return -EBADF;
    if (capacity <= 0 || (size_t)capacity > INT_MAX / sizeof(struct epoll_event))
        return -EINVAL;
    TRY(io_check_range(out, (size_t)capacity * sizeof(struct epoll_event)));
    if (!file_is_epoll(file))
        return -EINVAL;
    long count = epoll_collect(file, &task->caller, out, (size_t)capacity, deadline);
    return count == -ERESTARTSYS ? -EINTR : count;
}

long sys_epoll_wait(struct task *task, int fd, guest_addr out, int capacity, int milliseconds)
{
    nanoseconds deadline =
        milliseconds < 0 ? NEVER : deadline_for(task, to_timespec(milliseconds * MILLISECOND));
    return wait_for_events(task, fd, out, capacity, deadline);
}

long sys_epoll_pwait(struct task *task, int fd, guest_addr out, int capacity, int milliseconds,
                     guest_addr mask, size_t mask_size)
{
    TRY(signal_set_call_mask(task, mask, mask_size));
    return sys_epoll_wait(task, fd, out, capacity, milliseconds);
}

long sys_epoll_pwait2(struct task *task, int fd, guest_addr out, int capacity, guest_addr timeout,
                      guest_addr mask, size_t mask_size)
{
    nanoseconds deadline;
    TRY(load_deadline(task, timeout, &deadline));
    TRY(signal_set_call_mask(task, mask, mask_size));
    return wait_for_events(task, fd, out, capacity, deadline);
}
