/* Reading clocks and sleeping on them. */
#include "tests/syscalls/support/signalling.h"

#include <sys/time.h>
#include <sys/timex.h>

enum { MILLION = 1000000, BILLION = 1000000000 };

TEST(the_vdso_and_the_syscall_read_the_same_clocks)
{
    const clockid_t clocks[] = {
        CLOCK_REALTIME,          CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_REALTIME_COARSE,
        CLOCK_MONOTONIC_COARSE,  CLOCK_BOOTTIME,  CLOCK_TAI,           CLOCK_THREAD_CPUTIME_ID,
        CLOCK_PROCESS_CPUTIME_ID};
    for (size_t i = 0; i < sizeof clocks / sizeof clocks[0]; i++) {
        struct timespec time;
        int64_t before = now_on(clocks[i]);
        OK(clock_gettime(clocks[i], &time));
        ck_assert_int_le(before, time.tv_sec * BILLION + time.tv_nsec);
        ck_assert_int_ge(now_on(clocks[i]), time.tv_sec * BILLION + time.tv_nsec);
        OK(syscall(SYS_clock_getres, clocks[i], &time));
        ck_assert(time.tv_sec == 0 && time.tv_nsec > 0 && time.tv_nsec <= 10 * MILLION);
    }
}

TEST(the_time_of_day_follows_the_real_time_clock)
{
    struct timeval day;
    time_t stored;
    time_t seconds = syscall(SYS_time, &stored);
    OK(syscall(SYS_gettimeofday, &day, NULL));
    ck_assert_int_eq(seconds, stored);
    ck_assert(seconds <= day.tv_sec && day.tv_sec <= now_on(CLOCK_REALTIME) / BILLION);
    ck_assert_int_lt(day.tv_sec - seconds, 100);
}

TEST(bad_clocks_and_times_get_their_errors)
{
    struct timespec time = {0, 1};
    FAILS(syscall(SYS_clock_gettime, 10, &time), EINVAL);
    FAILS(syscall(SYS_clock_gettime, 100, &time), EINVAL);
    FAILS(syscall(SYS_clock_gettime, INT32_MIN, &time), EINVAL);
    FAILS(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, UNMAPPED), EFAULT);
    OK(syscall(SYS_clock_getres, CLOCK_MONOTONIC, NULL));
    FAILS(syscall(SYS_nanosleep, NULL, NULL), EFAULT);
    FAILS(nanosleep(&(struct timespec){-1, 0}, NULL), EINVAL);
    FAILS(nanosleep(&(struct timespec){0, BILLION}, NULL), EINVAL);
    FAILS(syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC_RAW, 0, &time, NULL), EOPNOTSUPP);
    FAILS(syscall(SYS_clock_nanosleep, CLOCK_THREAD_CPUTIME_ID, 0, &time, NULL), EOPNOTSUPP);
}

/* None of these would change a clock even for root. */
TEST(clocks_cannot_be_set)
{
    clockid_t own;
    ck_assert_int_eq(clock_getcpuclockid(0, &own), 0);
    FAILS(clock_settime(own, &(struct timespec){0}), EPERM);
    FAILS(clock_settime(CLOCK_MONOTONIC, &(struct timespec){0}), EINVAL);
    FAILS(syscall(SYS_clock_settime, CLOCK_REALTIME, &(struct timespec){0, -1}), EINVAL);
    FAILS(syscall(SYS_settimeofday, &(struct timeval){0, -1}, NULL), EINVAL);
    if (getuid() != 0)
        FAILS(syscall(SYS_settimeofday, NULL, NULL), EPERM);

    struct timex state = {0};
    OK(adjtimex(&state));
    ck_assert_int_gt(state.tick, 0);
    FAILS(clock_adjtime(CLOCK_MONOTONIC, &(struct timex){0}), EOPNOTSUPP);
}

TEST(a_sleep_ends_no_sooner_than_asked)
{
    const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_TAI};
    for (size_t i = 0; i < sizeof clocks / sizeof clocks[0]; i++) {
        int64_t start = now_on(clocks[i]);
        ck_assert_int_eq(clock_nanosleep(clocks[i], 0, &(struct timespec){0, MILLION}, NULL), 0);
        struct timespec end = time_after(clocks[i], MILLION);
        ck_assert_int_eq(clock_nanosleep(clocks[i], TIMER_ABSTIME, &end, NULL), 0);
        ck_assert_int_ge(now_on(clocks[i]) - start, 2 * MILLION);
        ck_assert_int_eq(clock_nanosleep(clocks[i], TIMER_ABSTIME, &(struct timespec){0}, NULL), 0);
    }
}

TEST(the_longest_sleep_does_not_wrap)
{
    struct timespec longest = {INT64_MAX, BILLION - 1};
    start_ticking(record, 0);
    FAILS(nanosleep(&longest, NULL), EINTR);
    ck_assert_int_eq(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &longest, NULL), EINTR);
    stop_ticking();
}

TEST(another_process_has_a_cpu_clock_until_it_is_reaped)
{
    pid_t child = start_child(spin_for_ever);
    clockid_t clock;
    ck_assert_int_eq(clock_getcpuclockid(child, &clock), 0);
    ck_assert_int_eq(clock_nanosleep(clock, 0, &(struct timespec){0, 10 * MILLION}, NULL), 0);
    ck_assert_int_ge(now_on(clock), 10 * MILLION);
    OK(kill(child, SIGKILL));
    ck_assert_int_eq(await_child(child), SIGKILL);
    struct timespec time;
    FAILS(clock_gettime(clock, &time), EINVAL);
}

static void *spin(void *unused)
{
    spin_for_ever();
    return NULL;
}

TEST(a_threads_cpu_time_counts_for_its_process)
{
    clockid_t clock;
    ck_assert_int_eq(pthread_getcpuclockid(start_thread(spin, NULL), &clock), 0);
    while (now_on(clock) < 20 * MILLION)
        usleep(2000);
    ck_assert_int_ge(now_on(CLOCK_PROCESS_CPUTIME_ID), 10 * MILLION);
}
