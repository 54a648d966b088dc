#include "tests/syscalls/support/descriptors.h"

#include <sys/epoll.h>
#include <sys/select.h>

static fd_set set_of(int first, int second)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(first, &set);
    FD_SET(second, &set);
    return set;
}

TEST(poll_reports_each_descriptor)
{
    struct ends ends = pipe_ends(0);
    struct pollfd requests[] = {
        {ends.reader, POLLIN, -1},
        {ends.writer, POLLIN | POLLOUT, -1},
        {-1, POLLIN, -1},
        {CLOSED_FD, 0, -1},
        {file_holding("file", "", O_RDONLY), POLLIN | POLLOUT | POLLPRI, -1},
    };
    const int expected[] = {0, POLLOUT, 0, POLLNVAL, POLLIN | POLLOUT};
    ck_assert_int_eq(poll(requests, 5, -1), 3);
    for (int i = 0; i < 5; i++)
        ck_assert_int_eq(requests[i].revents, expected[i]);
    ck_assert_int_eq(poll(requests, 1, 1), 0);
    ck_assert_int_eq(poll(NULL, 0, 1), 0);
}

TEST(bad_requests_get_linuxs_errors)
{
    FAILS(syscall(SYS_poll, UNMAPPED, 1, 0), EFAULT);
    FAILS(syscall(SYS_poll, UNMAPPED, 1 << 30, 0), EINVAL);
    FAILS(ppoll(NULL, 0, &(struct timespec){0, -1}, NULL), EINVAL);
    FAILS(syscall(SYS_ppoll, NULL, 0, &(struct timespec){0}, &(long){0}, 4), EINVAL);
    FAILS(select(-1, NULL, NULL, NULL, NULL), EINVAL);
    FAILS(syscall(SYS_select, 0, NULL, NULL, NULL, &(struct timeval){-1, 0}), EINVAL);
    FAILS(syscall(SYS_select, 1, UNMAPPED, NULL, NULL, NULL), EFAULT);
    fd_set set = set_of(1, 50);
    FAILS(select(51, &set, NULL, NULL, NULL), EBADF);
}

TEST(a_sleeping_poll_wakes_for_data_and_for_a_hang_up)
{
    enum { COUNT = 300 };
    struct ends ends = pipe_ends(0);
    struct baton baton = baton_create();
    pid_t child = child_fork();
    if (!child) {
        struct pollfd requests[COUNT];
        for (int i = 0; i < COUNT; i++)
            requests[i] = (struct pollfd){.fd = ends.reader, .events = POLLIN};
        close(ends.writer);
        baton_pass(&baton, poll(requests, COUNT, -1));
        requests[0].events = 0;
        _exit(poll(requests, 1, -1) == 1 ? requests[0].revents : 0);
    }
    await_sleep(child);
    put_text(ends.writer, "x");
    ck_assert_int_eq(baton_take(&baton), COUNT);
    await_sleep(child);
    OK(close(ends.writer));
    ASSERT_EXITS(child, POLLHUP);
}

TEST(select_counts_each_set)
{
    struct ends ends = pipe_ends(0);
    int file = OK(dup2(file_holding("file", "", O_RDWR), 130));
    fd_set reads = set_of(ends.reader, file), writes = set_of(ends.writer, file), errors = reads;
    ck_assert_int_eq(select(FD_SETSIZE, &reads, &writes, &errors, NULL), 3);
    fd_set only_file = set_of(file, file), both = set_of(ends.writer, file), none = {0};
    ck_assert_mem_eq(&reads, &only_file, sizeof reads);
    ck_assert_mem_eq(&writes, &both, sizeof writes);
    ck_assert_mem_eq(&errors, &none, sizeof errors);

    OK(close(ends.writer));
    reads = set_of(ends.reader, file);
    ck_assert_int_eq(select(file, &reads, NULL, NULL, NULL), 1);
    ck_assert(FD_ISSET(ends.reader, &reads));
}

TEST(the_time_left_is_written_back)
{
    struct ends ends = pipe_ends(0);
    fd_set set = set_of(ends.reader, ends.reader);
    struct timeval short_wait = {0, 2000};
    ck_assert_int_eq(syscall(SYS_select, 64, &set, NULL, NULL, &short_wait), 0);
    ck_assert(!short_wait.tv_sec && !short_wait.tv_usec && !FD_ISSET(ends.reader, &set));

    struct timespec long_wait = {1000, 0};
    ck_assert_int_eq(syscall(SYS_ppoll, &(struct pollfd){ends.writer, POLLOUT, 0}, 1, &long_wait, NULL, 0),
                     1);
    ck_assert(long_wait.tv_sec > 900 && long_wait.tv_sec < 1000);
}

TEST(a_call_mask_lets_a_signal_in_for_that_call_alone)
{
    sigset_t none, blocked;
    sigemptyset(&none);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    catch_signal(SIGUSR1, SA_RESTART);
    OK(sigprocmask(SIG_BLOCK, &blocked, NULL));

    OK(raise(SIGUSR1));
    ck_assert_int_eq(ppoll(&(struct pollfd){pipe_ends(0).writer, POLLOUT, 0}, 1, NULL, &none), 1);
    ck_assert_int_eq(signals_caught, 0);
    FAILS(ppoll(NULL, 0, &(struct timespec){0}, &none), EINTR);
    OK(raise(SIGUSR1));
    ck_assert_int_eq(signals_caught, 1);
    FAILS(pselect(0, NULL, NULL, NULL, NULL, &none), EINTR);
    OK(raise(SIGUSR1));
    FAILS(epoll_pwait(OK(epoll_create1(0)), &(struct epoll_event){0}, 1, -1, &none), EINTR);
    ck_assert_int_eq(signals_caught, 3);
}

TEST(a_stop_does_not_end_a_poll)
{
    struct ends ends = pipe_ends(0);
    pid_t child = child_fork();
    if (!child)
        _exit(poll(&(struct pollfd){ends.reader, POLLIN, 0}, 1, 50000));
    await_sleep(child);
    OK(kill(child, SIGSTOP));
    OK(waitpid(child, NULL, WUNTRACED));
    OK(kill(child, SIGCONT));
    await_sleep(child);
    put_text(ends.writer, "x");
    ASSERT_EXITS(child, 1);
}
