/* Interval timers, POSIX timers, timerfds and RLIMIT_CPU. */
#include "tests/syscalls/support/signalling.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/timerfd.h>

enum { MILLION = 1000000 };

static const struct itimerspec at_once = {.it_value = {0, 1}};
static const struct itimerspec hourly = {{HOUR, 0}, {HOUR, 0}};

static timer_t make_timer(clockid_t clock, struct sigevent event, struct itimerspec setting)
{
    timer_t timer;
    OK(timer_create(clock, &event, &timer));
    OK(timer_settime(timer, 0, &setting, NULL));
    return timer;
}

static struct sigevent by_signal(int number)
{
    return (struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number, .sigev_value = {42}};
}

static void assert_about_an_hour(time_t seconds)
{
    ck_assert(seconds > HOUR - 100 && seconds <= HOUR);
}

static void spin_until_caught(int count)
{
    while (caught.count < count)
        continue;
}

TEST(alarm_and_setitimer_share_one_timer)
{
    struct itimerval old;
    ck_assert_uint_eq(alarm(HOUR), 0);
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{7, 0}, {HOUR, 0}}, &old));
    assert_about_an_hour(old.it_value.tv_sec);
    OK(getitimer(ITIMER_REAL, &old));
    ck_assert_int_eq(old.it_interval.tv_sec, 7);
    assert_about_an_hour(alarm(0));
    OK(getitimer(ITIMER_REAL, &old));
    ck_assert(!timerisset(&old.it_value) && !timerisset(&old.it_interval));
    FAILS(getitimer(3, &old), EINVAL);
    FAILS(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, MILLION}}, NULL), EINVAL);
}

TEST(all_three_interval_timers_repeat)
{
    const int signals[] = {[ITIMER_REAL] = SIGALRM, [ITIMER_VIRTUAL] = SIGVTALRM, [ITIMER_PROF] = SIGPROF};
    for (int which = ITIMER_REAL; which <= ITIMER_PROF; which++) {
        caught.count = 0;
        handle(signals[which], record, SA_RESTART);
        OK(setitimer(which, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL));
        spin_until_caught(2);
        OK(setitimer(which, &(struct itimerval){0}, NULL));
        ck_assert_int_eq(caught.info.si_signo, signals[which]);
        ck_assert_int_eq(caught.info.si_code, SI_KERNEL);
    }
}

TEST(a_posix_timer_sends_its_value_once)
{
    block(SIGRTMIN);
    timer_t timer = make_timer(CLOCK_REALTIME, by_signal(SIGRTMIN), at_once);
    siginfo_t info = take(SIGRTMIN);
    ck_assert_int_eq(info.si_code, SI_TIMER);
    ck_assert_int_eq(info.si_int, 42);
    struct itimerspec left;
    OK(timer_gettime(timer, &left));
    ck_assert(left.it_value.tv_sec == 0 && left.it_value.tv_nsec == 0);
    OK(timer_delete(timer));
    FAILS(timer_delete(timer), EINVAL);
}

TEST(bad_timers_get_their_errors)
{
    int id;
    struct sigevent event = by_signal(65);
    FAILS(syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &id), EINVAL);
    event = (struct sigevent){.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = getppid();
    FAILS(syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &id), EINVAL);
    FAILS(syscall(SYS_timer_create, CLOCK_MONOTONIC_RAW, NULL, &id), EOPNOTSUPP);
    FAILS(syscall(SYS_timer_create, CLOCK_MONOTONIC, NULL, UNMAPPED), EFAULT);
    FAILS(syscall(SYS_timer_getoverrun, -1), EINVAL);
    FAILS(timerfd_create(CLOCK_PROCESS_CPUTIME_ID, 0), EINVAL);
    FAILS(timerfd_create(CLOCK_MONOTONIC, 1), EINVAL);
    FAILS(timerfd_settime(-1, 0, &hourly, NULL), EBADF);
    FAILS(timerfd_settime(OK(timerfd_create(CLOCK_MONOTONIC, 0)), 4, &hourly, NULL), EINVAL);
}

/* An hourly timer that first expired three and a half hours ago. */
static struct itimerspec overdue(void)
{
    return (struct itimerspec){{HOUR, 0}, time_after(CLOCK_REALTIME, -3500L * HOUR * MILLION)};
}

TEST(missed_periods_are_counted_as_overruns)
{
    block(SIGRTMIN);
    timer_t timer = make_timer(CLOCK_REALTIME, by_signal(SIGRTMIN), hourly);
    struct itimerspec setting = overdue();
    struct itimerspec old;
    OK(timer_settime(timer, TIMER_ABSTIME, &setting, &old));
    assert_about_an_hour(old.it_value.tv_sec);
    ck_assert_int_eq(take(SIGRTMIN).si_overrun, 3);
    ck_assert_int_eq(timer_getoverrun(timer), 3);
    ck_assert(!is_pending(SIGRTMIN));
    OK(timer_gettime(timer, &setting));
    assert_about_an_hour(setting.it_value.tv_sec + HOUR / 2);
}

TEST(the_shortest_period_leaves_the_system_responsive)
{
    block(SIGRTMIN);
    make_timer(CLOCK_MONOTONIC, by_signal(SIGRTMIN), (struct itimerspec){{0, 1}, {0, 1}});
    OK(usleep(2000));
    ck_assert_int_gt(take(SIGRTMIN).si_overrun, 1000);
}

TEST(a_periodic_timer_outlasts_being_ignored)
{
    signal(SIGUSR1, SIG_IGN);
    make_timer(CLOCK_MONOTONIC, by_signal(SIGUSR1), (struct itimerspec){{0, 5 * MILLION}, {0, 1}});
    OK(usleep(2000));
    handle(SIGUSR1, record, SA_RESTART);
    spin_until_caught(2);
    ck_assert_int_eq(caught.info.si_code, SI_TIMER);
}

static void *time_own_cpu(void *unused)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = gettid();
    make_timer(CLOCK_THREAD_CPUTIME_ID, event, (struct itimerspec){.it_value = {0, 5 * MILLION}});
    usleep(20000); /* the timer has to pick up again after a sleep */
    spin_until_caught(1);
    ck_assert_int_ge(now_on(CLOCK_THREAD_CPUTIME_ID), 5 * MILLION);
    return (void *)(intptr_t)gettid();
}

TEST(a_cpu_timer_can_signal_one_thread)
{
    handle(SIGUSR1, record, SA_RESTART);
    intptr_t tid = join_thread(start_thread(time_own_cpu, NULL));
    ck_assert_int_eq(caught.thread, tid);
}

TEST(a_timerfd_counts_its_expiries)
{
    int fd = OK(timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK));
    uint64_t count;
    FAILS(read(fd, &count, sizeof count), EAGAIN);
    FAILS(read(fd, &count, 4), EINVAL);
    FAILS(write(fd, &count, sizeof count), EINVAL);

    struct itimerspec setting = overdue();
    OK(timerfd_settime(fd, TFD_TIMER_ABSTIME, &setting, NULL));
    ck_assert_int_eq(poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1), 1);
    OK(read(fd, &count, sizeof count));
    ck_assert_uint_eq(count, 4);
    OK(timerfd_gettime(fd, &setting));
    assert_about_an_hour(setting.it_value.tv_sec + HOUR / 2);
}

TEST(a_timerfd_blocks_and_forgets_when_it_is_set_again)
{
    int fd = OK(timerfd_create(CLOCK_MONOTONIC, 0));
    uint64_t count;
    OK(timerfd_settime(fd, 0, &(struct itimerspec){.it_value = {0, 2 * MILLION}}, NULL));
    OK(read(fd, &count, sizeof count));
    ck_assert_uint_eq(count, 1);

    struct pollfd entry = {fd, POLLIN, 0};
    OK(timerfd_settime(fd, 0, &at_once, NULL));
    ck_assert_int_eq(poll(&entry, 1, -1), 1);
    OK(timerfd_settime(fd, 0, &hourly, NULL));
    ck_assert_int_eq(poll(&entry, 1, 0), 0);
}

static void pass_soft_cpu_limit(void)
{
    handle(SIGXCPU, record, 0);
    struct rlimit limit = {0, HOUR};
    setrlimit(RLIMIT_CPU, &limit);
    spin_until_caught(1);
    getrlimit(RLIMIT_CPU, &limit);
    _exit((int)limit.rlim_cur);
}

TEST(a_child_is_held_to_the_cpu_limit_that_it_inherits)
{
    OK(setrlimit(RLIMIT_CPU, &(struct rlimit){1, 1}));
    assert_dies_of(spin_for_ever, SIGKILL);
}

static void pass_hard_cpu_limit(void)
{
    signal(SIGXCPU, SIG_IGN);
    setrlimit(RLIMIT_CPU, &(struct rlimit){0});
    spin_for_ever();
}

TEST(the_cpu_limit_warns_and_then_kills)
{
    ck_assert_int_eq(await_child(start_child(pass_soft_cpu_limit)), W_EXITCODE(1, 0));
    assert_dies_of(pass_hard_cpu_limit, SIGKILL);
}
