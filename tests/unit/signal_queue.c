/* What queued signals cost, and what happens when there is no room for them. */
#include "sentry/signal/queue.h"
#include "tests/support/test.h"

static struct kernel kernel = {.ledger = {.limit = MIB}};
static struct process process = {.kernel = &kernel,
                                 .limits[RLIMIT_SIGPENDING] = {RLIM_INFINITY, RLIM_INFINITY}};
static struct signal_queue queue;

static int add(int number, int code)
{
    siginfo_t info;
    signal_info_init(&info, number, code);
    return signal_queue_add(&process, &queue, &info);
}

static void assert_nothing_held(void)
{
    ck_assert_uint_eq(queue.pending, 0);
    ck_assert_uint_eq(kernel.ledger.charged, 0);
    ck_assert_uint_eq(kernel.signals.queued, 0);
}

TEST(the_ledger_bounds_a_flood_and_gets_everything_back)
{
    size_t count = 0;
    while (count < MIB && add(SIGNAL_COUNT, SI_QUEUE) == 0)
        count++;
    ck_assert_uint_gt(count, 0);
    ck_assert_uint_le(count * sizeof(struct queued_signal), MIB);
    ck_assert_uint_eq(kernel.signals.queued, count);
    signal_queue_discard(&kernel, &queue, UINT64_MAX);
    assert_nothing_held();
}

TEST(with_no_memory_a_standard_signal_still_arrives)
{
    kernel.ledger.limit = 0;
    ck_assert_int_eq(add(SIGNAL_FIRST_REALTIME, SI_TKILL), -EAGAIN);
    ck_assert_int_eq(add(SIGTERM, SI_TKILL), 0);
    siginfo_t info;
    ck_assert_int_eq(signal_queue_take(&kernel, &queue, UINT64_MAX, &info), SIGTERM);
    ck_assert_int_eq(info.si_code, SI_USER);
    assert_nothing_held();
}

static void count_overrun(struct queued_signal *entry)
{
    entry->info.si_overrun++;
}

TEST(a_timers_entry_stays_its_own)
{
    struct queued_signal entry = {.taken = count_overrun};
    signal_info_init(&entry.info, SIGALRM, SI_TIMER);
    ck_assert_int_eq(add(SIGALRM, SI_USER), 0);
    signal_queue_link(&queue, &entry);
    signal_queue_unlink(&entry);
    ck_assert_uint_eq(queue.pending, SIGNAL_BIT(SIGALRM));

    signal_queue_link(&queue, &entry);
    signal_queue_discard(&kernel, &queue, SIGNAL_BIT(SIGALRM));
    ck_assert_ptr_null(entry.queue);

    siginfo_t info;
    signal_queue_link(&queue, &entry);
    ck_assert_int_eq(signal_queue_take(&kernel, &queue, UINT64_MAX, &info), SIGALRM);
    ck_assert_int_eq(info.si_overrun, 1);
    assert_nothing_held();
}
