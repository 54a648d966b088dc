/* Signals that land at every point of a call's way in and out. */
#include "tests/support/test.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SIGNALS = 300, WARM_UP_CALLS = 100 };

static atomic_int handled;

static void count(int number)
{
    handled++;
    /* The interrupted code's vector registers must survive this. */
    __asm__ volatile("pxor %%xmm7, %%xmm7" ::: "xmm7");
}

/* Each is sent only after the last was handled, so one that is lost hangs the test. */
static void *send_signals(void *target)
{
    for (int sent = 0; sent < SIGNALS; sent++) {
        pthread_kill(*(pthread_t *)target, SIGUSR1);
        while (handled == sent)
            usleep(20);
    }
    return NULL;
}

/* True if the call gave `expected` and kept a vector register. */
static __attribute__((noinline)) bool futex_gives(long expected, int *word, long operation, long value)
{
    register long timeout __asm__("r10") = 0;
    long result, kept = (long)word ^ handled;
    long before = kept;
    __asm__ volatile("movq %1, %%xmm7; mov %6, %%eax; syscall; movq %%xmm7, %1"
                     : "=&a"(result), "+r"(kept)
                     : "D"(word), "S"(operation), "d"(value), "r"(timeout), "i"(SYS_futex)
                     : "rcx", "r11", "xmm7", "memory");
    return result == expected && kept == before;
}

static bool round_of_calls(bool with_trips)
{
    static int word = 1;
    bool right =
        futex_gives(0, &word, FUTEX_WAKE_PRIVATE, 1) && futex_gives(-EAGAIN, &word, FUTEX_WAIT_PRIVATE, 2);
    return right && (!with_trips || (futex_gives(-EFAULT, NULL, FUTEX_WAIT_PRIVATE, 0) &&
                                     futex_gives(0, &word, FUTEX_WAKE, 1)));
}

static void call_under_signals(bool with_trips)
{
    bool right = true;
    for (int i = 0; i < WARM_UP_CALLS; i++)
        right &= round_of_calls(with_trips);
    signal(SIGUSR1, count);
    pthread_t self = pthread_self(), sender;
    ck_assert_int_eq(pthread_create(&sender, NULL, send_signals, &self), 0);
    while (handled < SIGNALS)
        right &= round_of_calls(with_trips);
    ck_assert_int_eq(pthread_join(sender, NULL), 0);
    ck_assert(right);
}

TEST(signals_reach_a_thread_whose_calls_need_no_trip)
{
    call_under_signals(false);
}

TEST(signals_leave_results_and_registers_alone)
{
    call_under_signals(true);
}
