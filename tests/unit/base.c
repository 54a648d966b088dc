/* The ledger, timers, I/O cursors and channels. */
#include "base/channel.h"
#include "base/io.h"
#include "base/ledger.h"
#include "base/loop.h"
#include "tests/support/test.h"
#include "tests/unit/support/caller.h"

#include <sys/socket.h>
#include <unistd.h>

TEST(the_ledger_refuses_past_its_limit_and_returns_to_zero)
{
    struct ledger ledger = {.limit = 10000, .sampled = 2000};
    char *block = ledger_alloc(&ledger, 4000);
    ck_assert_uint_ge(ledger.charged, 4000);
    ck_assert_ptr_null(ledger_alloc(&ledger, 4001));
    ck_assert_ptr_null(ledger_realloc(&ledger, block, 9000));
    ck_assert_int_eq(ledger_charge(&ledger, UINT64_MAX), -ENOMEM);
    ck_assert_uint_eq(ledger.refusals, 3);
    ledger_free(&ledger, ledger_realloc(&ledger, block, 7000));
    ck_assert_uint_eq(ledger.charged, 0);
}

static struct loop loop;
static struct timer *fired[4];
static size_t fired_count;

static void record(struct timer *timer)
{
    fired[fired_count++] = timer;
}

static void restart_in_the_past(struct timer *timer)
{
    record(timer);
    timer_start(&loop, timer, 0);
}

TEST(timers_run_in_order_and_only_when_due)
{
    struct timer late = {.expired = record}, early = late, stopped = late, future = late;
    timer_start(&loop, &late, 5);
    timer_start(&loop, &late, 20);
    timer_start(&loop, &early, 10);
    timer_start(&loop, &stopped, 15);
    timer_start(&loop, &future, 31);
    timer_stop(&loop, &stopped);
    loop_run_timers(&loop, 30);
    ck_assert(fired_count == 2 && fired[0] == &early && fired[1] == &late);
    ck_assert_int_eq(loop_next_deadline(&loop), 31);
}

TEST(a_timer_that_is_always_due_does_not_hold_the_loop)
{
    struct timer timer = {.expired = restart_in_the_past};
    timer_start(&loop, &timer, 0);
    loop_wait(&loop, NEVER);
    ck_assert_uint_eq(fired_count, 1);
}

TEST(a_cursor_skips_empty_segments_and_stops_at_a_bad_one)
{
    struct fake_caller fake = fake_caller();
    char first[2], second[2];
    struct io_segment segments[] = {{0, 0}, {ADDRESS_OF(first), 2}, {ADDRESS_OF(second), 2}, {8, 2}};
    struct io io = io_vector(&fake.caller, segments, 4);
    ck_assert_int_eq(io_give(&io, "abcdef", 6), 4);
    ck_assert_mem_eq(second, "cd", 2);
    ck_assert_int_eq(io_give(&io, "ef", 2), -EFAULT);
    ck_assert_uint_eq(io.remaining, 2);
}

TEST(an_oversized_message_is_refused_and_its_descriptors_closed)
{
    int pair[2], ends[2];
    char byte;
    OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair));
    OK(pipe(ends));
    struct channel_fds fds = {{ends[1]}, 1};
    ck_assert_int_eq(channel_send(pair[0], "too long", 8, &fds, 0), 0);
    close(ends[1]);
    ck_assert_int_eq(channel_receive(pair[1], &byte, 1, &fds, 0), -EMSGSIZE);
    ck_assert_int_eq(read(ends[0], &byte, 1), 0);
    close(pair[0]);
    ck_assert_int_eq(channel_receive(pair[1], &byte, 1, NULL, 0), 0);
}

TEST(the_block_that_fills_a_ledger_leads_to_a_refusal_and_not_a_stop)
{
    struct ledger ledger = {.limit = 4000};
    void *block = ledger_alloc(&ledger, ledger.limit);
    ck_assert(block && ledger_used(&ledger) > ledger.limit && !ledger_overdrawn(&ledger));
    ledger.sampled = MIB / 2;
    ck_assert(ledger_overdrawn(&ledger));
    ck_assert_ptr_null(ledger_alloc(&ledger, 1));
    ck_assert(!ledger_overdrawn(&ledger));
    ledger.sampled = 2 * MIB;
    ck_assert(ledger_overdrawn(&ledger));
    ledger_free(&ledger, block);
}
END_TEST
