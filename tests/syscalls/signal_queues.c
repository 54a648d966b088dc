/* Actions, masks, queues, and who may send what. */
#include "tests/syscalls/support/signalling.h"

#include <limits.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

static void queue(int number, int value)
{
    OK(sigqueue(getpid(), number, (union sigval){.sival_int = value}));
}

TEST(kill_and_tgkill_name_the_sender)
{
    handle(SIGUSR1, record, 0);
    OK(kill(getpid(), SIGUSR1));
    ck_assert_int_eq(caught.info.si_code, SI_USER);
    ck_assert_int_eq(caught.info.si_pid, getpid());
    ck_assert_int_eq(caught.info.si_uid, getuid());
    OK(tgkill(getpid(), gettid(), SIGUSR1));
    ck_assert_int_eq(caught.info.si_code, SI_TKILL);
    ck_assert_int_eq(caught.count, 2);
}

TEST(bad_arguments_get_their_errors)
{
    uint64_t action[4] = {0};
    FAILS(syscall(SYS_rt_sigaction, SIGKILL, action, NULL, 8), EINVAL);
    FAILS(syscall(SYS_rt_sigaction, 0, NULL, NULL, 8), EINVAL);
    FAILS(syscall(SYS_rt_sigaction, 65, NULL, NULL, 8), EINVAL);
    FAILS(syscall(SYS_rt_sigaction, SIGUSR1, NULL, NULL, 4), EINVAL);
    FAILS(syscall(SYS_rt_sigaction, SIGUSR1, UNMAPPED, NULL, 8), EFAULT);
    FAILS(syscall(SYS_rt_sigaction, SIGUSR1, NULL, UNMAPPED, 8), EFAULT);
    OK(syscall(SYS_rt_sigaction, SIGKILL, NULL, action, 8));
    FAILS(syscall(SYS_rt_sigprocmask, 9, action, NULL, 8), EINVAL);
    OK(syscall(SYS_rt_sigprocmask, 9, NULL, action, 8));
    FAILS(syscall(SYS_rt_sigpending, action, 9), EINVAL);
    FAILS(syscall(SYS_rt_sigsuspend, NULL, 8), EFAULT);
    FAILS(kill(getpid(), 65), EINVAL);
    FAILS(kill(INT_MAX, 0), ESRCH);
    FAILS(kill(INT_MIN, 0), ESRCH);
    FAILS(tgkill(getpid(), 0, 0), EINVAL);
    FAILS(tgkill(getppid(), gettid(), 0), ESRCH);
}

TEST(unknown_flags_and_unblockable_signals_are_dropped)
{
    uint64_t action[4] = {0, SA_RESTART | 0x400, 0, UINT64_MAX};
    uint64_t blockable = ~(1UL << (SIGKILL - 1) | 1UL << (SIGSTOP - 1));
    OK(syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, 8));
    OK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &action[3], NULL, 8));
    OK(syscall(SYS_rt_sigaction, SIGUSR1, NULL, action, 8));
    ck_assert_uint_eq(action[1], SA_RESTART);
    ck_assert_uint_eq(action[3], blockable);
    OK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, NULL, action, 8));
    ck_assert_uint_eq(action[0], blockable);
}

static volatile bool blocked_in_handler;

static void note_mask(int number, siginfo_t *info, void *context)
{
    blocked_in_handler = is_blocked(number);
}

TEST(a_handler_blocks_its_signal_unless_told_not_to)
{
    handle(SIGUSR1, note_mask, 0);
    raise(SIGUSR1);
    ck_assert(blocked_in_handler && !is_blocked(SIGUSR1));
    handle(SIGUSR1, note_mask, SA_NODEFER | SA_RESETHAND);
    raise(SIGUSR1);
    ck_assert(!blocked_in_handler);
    ck_assert(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
}

TEST(standard_signals_merge_and_keep_the_first)
{
    handle(SIGUSR1, record, 0);
    block(SIGUSR1);
    queue(SIGUSR1, 1);
    queue(SIGUSR1, 2);
    ck_assert(is_pending(SIGUSR1));
    unblock(SIGUSR1);
    ck_assert_int_eq(caught.count, 1);
    ck_assert_int_eq(caught.info.si_int, 1);
}

TEST(signals_come_by_thread_then_number_then_age)
{
    sigset_t all;
    sigfillset(&all);
    OK(sigprocmask(SIG_SETMASK, &all, NULL));
    queue(SIGRTMAX, 5);
    queue(SIGRTMIN, 3);
    queue(SIGRTMIN, 4);
    queue(SIGHUP, 2);
    queue(SIGSEGV, 1);
    ck_assert_int_eq(pthread_sigqueue(pthread_self(), SIGRTMAX, (union sigval){0}), 0);
    for (int expected = 0; expected <= 5; expected++) {
        siginfo_t info;
        OK(sigwaitinfo(&all, &info));
        ck_assert_int_eq(info.si_int, expected);
    }
    FAILS(sigtimedwait(&all, NULL, &(struct timespec){0}), EAGAIN);
    FAILS(sigtimedwait(&all, NULL, &(struct timespec){0, 1000}), EAGAIN);
    FAILS(sigtimedwait(&all, NULL, &(struct timespec){0, -1}), EINVAL);
}

TEST(ignoring_discards_but_a_blocked_signal_is_still_queued)
{
    block(SIGUSR1);
    raise(SIGUSR1);
    signal(SIGUSR1, SIG_IGN);
    ck_assert(!is_pending(SIGUSR1));
    raise(SIGUSR1);
    ck_assert(is_pending(SIGUSR1));
}

TEST(a_full_queue_refuses_sigqueue_but_not_kill)
{
    block(SIGRTMIN);
    struct rlimit usual;
    OK(getrlimit(RLIMIT_SIGPENDING, &usual));
    OK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, usual.rlim_max}));
    FAILS(sigqueue(getpid(), SIGRTMIN, (union sigval){0}), EAGAIN);
    OK(kill(getpid(), SIGRTMIN));
    ck_assert_int_eq(take(SIGRTMIN).si_pid, 0);
    timer_t timer;
    FAILS(timer_create(CLOCK_MONOTONIC, NULL, &timer), EAGAIN);
    /* Check picks its clock by making a timer. Without one it would time this case across two clocks. */
    OK(setrlimit(RLIMIT_SIGPENDING, &usual));
}

TEST(only_its_own_signals_may_pose_as_the_kernels)
{
    pid_t child = start_child(pause_for_ever);
    siginfo_t info = {.si_code = SI_USER};
    FAILS(syscall(SYS_rt_sigqueueinfo, child, SIGUSR1, &info), EPERM);
    block(SIGUSR1);
    OK(syscall(SYS_rt_sigqueueinfo, getpid(), SIGUSR1, &info));
    info.si_code = -100;
    ((char *)&info)[sizeof info - 1] = 1;
    FAILS(syscall(SYS_rt_sigqueueinfo, child, SIGUSR1, &info), E2BIG);
    OK(kill(child, SIGKILL));
    ck_assert_int_eq(await_child(child), SIGKILL);
}

TEST(sigsuspend_restores_the_mask_after_the_handler)
{
    handle(SIGUSR1, record, SA_RESTART);
    block(SIGUSR1);
    raise(SIGUSR1);
    sigset_t other = only(SIGUSR2);
    FAILS(sigsuspend(&other), EINTR);
    ck_assert_int_eq(caught.count, 1);
    ck_assert(is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
}

TEST(a_call_that_succeeds_delivers_nothing_under_its_own_mask)
{
    int ends[2];
    OK(pipe(ends));
    handle(SIGUSR1, record, 0);
    block(SIGUSR1);
    raise(SIGUSR1);
    sigset_t other = only(SIGUSR2);
    ck_assert_int_eq(ppoll(&(struct pollfd){ends[1], POLLOUT, 0}, 1, NULL, &other), 1);
    ck_assert_int_eq(caught.count, 0);
    FAILS(ppoll(&(struct pollfd){ends[0], POLLIN, 0}, 1, NULL, &other), EINTR);
    ck_assert_int_eq(caught.count, 1);
}

TEST(a_signalfd_reads_whole_records_of_its_set)
{
    block(SIGRTMIN);
    block(SIGUSR1);
    sigset_t set = only(SIGRTMIN);
    int fd = OK(signalfd(-1, &set, SFD_NONBLOCK));
    struct signalfd_siginfo records[3];
    raise(SIGUSR1);
    FAILS(read(fd, records, sizeof records), EAGAIN);
    queue(SIGRTMIN, 7);
    queue(SIGRTMIN, 8);
    FAILS(read(fd, records, sizeof records[0] - 1), EINVAL);
    ck_assert_int_eq(read(fd, records, sizeof records), 2 * sizeof records[0]);
    ck_assert_int_eq(records[1].ssi_int, 8);
    ck_assert_int_eq(records[1].ssi_pid, getpid());

    set = only(SIGUSR1);
    ck_assert_int_eq(signalfd(fd, &set, 0), fd);
    ck_assert_int_eq(poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0), 1);
    FAILS(signalfd(OK(epoll_create1(0)), &set, 0), EINVAL);
    FAILS(signalfd(-2, &set, 0), EBADF);
    FAILS(signalfd(-1, &set, 1), EINVAL);
}

static void signal_parent(void)
{
    kill(getppid(), SIGUSR1);
}

TEST(a_signalfd_wakes_epoll_and_read_for_another_process)
{
    block(SIGUSR1);
    sigset_t set = only(SIGUSR1);
    int fd = OK(signalfd(-1, &set, 0));
    int epoll = OK(epoll_create1(0));
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    OK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
    for (int round = 0; round < 2; round++) {
        pid_t child = start_child(signal_parent);
        if (round == 0)
            ck_assert_int_eq(epoll_wait(epoll, &event, 1, -1), 1);
        struct signalfd_siginfo entry;
        OK(read(fd, &entry, sizeof entry));
        ck_assert_int_eq(entry.ssi_pid, child);
        ck_assert_int_eq(await_child(child), 0);
    }
}
