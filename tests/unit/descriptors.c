/* What the syscall tests cannot see: the ledger, failed allocations, and the cost of hostile shapes. */
#include "fs/epoll.h"
#include "fs/eventfd.h"
#include "fs/pipe.h"
#include "fs/poll.h"
#include "fs/transfer.h"
#include "tests/support/test.h"
#include "tests/unit/support/caller.h"

#include <fcntl.h>
#include <poll.h>

static struct ledger ledger = {.limit = GIB};
static char bytes[3 * PAGE_BYTES];

static long put(struct file *file, void *data, size_t size)
{
    struct fake_caller fake = fake_caller();
    struct io io = io_local(&fake.caller, data, size);
    return file_write(file, &io, NULL);
}

static struct file *new_counter(void)
{
    struct file *file;
    ck_assert_int_eq(eventfd_create(&ledger, 0, 0, &file), 0);
    return file;
}

static int watch(struct file *set, int fd, struct file *target)
{
    return epoll_control(set, EPOLL_CTL_ADD, fd, target, (struct epoll_event){.events = EPOLLIN});
}

static void release_table(struct fdtable **table)
{
    fdtable_put(*table);
}

#define AUTO_TABLE CLEANUP(release_table) struct fdtable *

TEST(a_table_agrees_with_a_plain_array)
{
    enum { LIMIT = 300 };
    bool open[LIMIT + 1] = {0};
    AUTO_TABLE table = fdtable_create(&ledger);
    AUTO_FILE file = new_counter();
    uint32_t state = 1;
    int differences = 0;
    for (int step = 0; step < 20000; step++) {
        state = state * 1664525 + 1013904223;
        int fd = (int)(state >> 8) % LIMIT, expected = fd;
        if (state >> 31) {
            differences += fd_close(table, fd) != (open[fd] ? 0 : -EBADF);
            open[fd] = false;
            continue;
        }
        while (open[expected])
            expected++;
        differences += fd_install(table, file, false, fd, LIMIT) != (expected < LIMIT ? expected : -EMFILE);
        open[expected] = expected < LIMIT;
    }
    for (int fd = 0; fd < LIMIT; fd++)
        differences += (fd_next(table, fd) == fd) != open[fd];
    ck_assert_int_eq(differences, 0);
}

TEST(exec_closes_the_marked_descriptors_of_its_own_copy)
{
    AUTO_TABLE table = fdtable_create(&ledger);
    AUTO_FILE file = new_counter();
    fd_replace(table, 3, file, true);
    fd_replace(table, 200, file, false);
    AUTO_TABLE copy = fdtable_get(table);
    ck_assert_int_eq(fdtable_unshare(&copy), 0);
    fdtable_close_on_exec(copy);
    ck_assert_int_eq(fd_next(copy, 0), 200);
    ck_assert_int_eq(fd_next(table, 0), 3);
    ck_assert_uint_eq(file->refs.count, 4);
}

/* Makes one of everything. Only the lack of memory can stop it. */
static long use_everything(void)
{
    struct file *ends[2];
    TRY(pipe_create(&ledger, 1, O_NONBLOCK, ends));
    AUTO_FILE reader = ends[0];
    AUTO_FILE writer = ends[1];
    AUTO_FILE again = NULL;
    AUTO_FILE set = NULL;
    AUTO_FILE counter = NULL;
    AUTO_TABLE table = fdtable_create(&ledger);
    if (!table)
        return -ENOMEM;
    TRY(pipe_reopen(reader, O_RDWR, &again));
    TRY(pipe_resize(reader, 32 * PAGE_BYTES));
    TRY(epoll_open(&ledger, &set));
    TRY(eventfd_create(&ledger, 0, 0, &counter));
    TRY(watch(set, 0, reader));
    TRY(fd_replace(table, 100, set, false));
    AUTO_TABLE copy = fdtable_get(table);
    TRY(fdtable_unshare(&copy));
    return put(writer, bytes, sizeof bytes);
}

TEST(running_out_of_memory_anywhere_leaks_nothing)
{
    long result = 0;
    for (ledger.limit = 0; result != sizeof bytes; ledger.limit += 16) {
        result = use_everything();
        ck_assert(result == -ENOMEM || result > 0);
        ck_assert_uint_eq(ledger.charged, 0);
    }
}

TEST(a_pipe_is_charged_for_the_pages_that_it_holds)
{
    struct file *ends[2], *others[2];
    ck_assert(!pipe_create(&ledger, 1, 0, ends) && !pipe_create(&ledger, 2, 0, others));
    uint64_t empty = ledger.charged;
    ck_assert_int_eq(put(ends[1], bytes, sizeof bytes), sizeof bytes);
    ck_assert_uint_ge(ledger.charged, empty + sizeof bytes);

    struct fake_caller fake = fake_caller();
    struct transfer transfer = {.caller = &fake.caller, .source = ends[0], .sink = others[1]};
    ck_assert_int_eq(transfer_run(&transfer, SIZE_MAX), sizeof bytes);
    ck_assert_int_eq(transfer_run(&transfer, SIZE_MAX), -ERESTARTSYS);
    pipe_discard(others[0], SIZE_MAX);
    ck_assert_uint_eq(ledger.charged, empty);
    for (int i = 0; i < 2; i++) {
        file_put(ends[i]);
        file_put(others[i]);
    }
}

TEST(an_interrupted_open_leaves_a_fifo_unused)
{
    struct fake_caller fake = fake_caller();
    struct fifo fifo = {0};
    struct file *file;
    ck_assert_int_eq(pipe_open_fifo(&ledger, &fifo, &fake.caller, O_RDONLY, &file), -ERESTARTSYS);
    ck_assert_int_eq(pipe_open_fifo(&ledger, &fifo, &fake.caller, O_ACCMODE, &file), -EINVAL);
    ck_assert(!fifo.pipe && !ledger.charged);
}

TEST(an_interrupted_poll_lets_go_of_its_files)
{
    struct fake_caller fake = fake_caller();
    AUTO_TABLE table = fdtable_create(&ledger);
    AUTO_FILE file = new_counter();
    struct poll_item item = {.fd = fd_replace(table, 0, file, false), .wanted = POLLIN};
    ck_assert_int_eq(poll_wait(&fake.caller, table, &item, 1, NEVER), -ERESTARTSYS);
    ck_assert(file->refs.count == 2 && list_empty(&file->queue->waiters));
}

/* Each set watches the one below it a thousand times over, so a walk along every path would never end. */
TEST(a_web_of_sets_costs_only_its_entries)
{
    enum { LAYERS = 5, LINKS = 1000 };
    struct file *sets[LAYERS];
    AUTO_FILE counter = new_counter();
    int failures = 0;
    for (int layer = 0; layer < LAYERS; layer++) {
        ck_assert_int_eq(epoll_open(&ledger, &sets[layer]), 0);
        for (int fd = 0; fd < LINKS; fd++)
            failures += watch(sets[layer], fd, layer ? sets[layer - 1] : counter) != 0;
    }
    ck_assert_int_eq(failures, 0);

    struct file *top = sets[LAYERS - 1];
    ck_assert_int_eq(watch(sets[0], 1, top), -ELOOP);
    ck_assert_int_eq(put(counter, &(uint64_t){1}, 8), 8);
    ck_assert(file_poll(top) & POLLIN);
    struct io io = io_local(NULL, bytes, 8);
    ck_assert_int_eq(file_read(counter, &io, NULL), 8);
    ck_assert_uint_eq(file_poll(top), 0);
    for (int i = 0; i < LAYERS; i++)
        file_put(sets[i]);
}
