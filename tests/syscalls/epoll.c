#include "tests/syscalls/support/descriptors.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

static struct epoll_event events[1024];

static int control(int set, int operation, int fd, unsigned wanted)
{
    return epoll_ctl(set, operation, fd, &(struct epoll_event){.events = wanted, .data.fd = fd});
}

static int set_watching(int fd, unsigned wanted)
{
    int set = OK(epoll_create1(0));
    OK(control(set, EPOLL_CTL_ADD, fd, wanted));
    return set;
}

static int look(int set)
{
    return OK(epoll_wait(set, events, 1024, 0));
}

TEST(a_level_entry_reports_for_as_long_as_it_holds)
{
    struct ends ends = pipe_ends(0);
    int set = set_watching(ends.reader, EPOLLIN);
    ck_assert_int_eq(epoll_wait(set, events, 1, 1), 0);
    put_text(ends.writer, "x");
    ck_assert_int_eq(look(set), 1);
    ck_assert_int_eq(look(set), 1);
    ck_assert(events[0].events == EPOLLIN && events[0].data.fd == ends.reader);
    get_text(ends.reader);
    ck_assert_int_eq(look(set), 0);
    OK(close(ends.writer));
    ck_assert_int_eq(syscall(SYS_epoll_pwait2, set, events, 1, &(struct timespec){9, 0}, NULL, 0), 1);
    ck_assert_uint_eq(events[0].events, EPOLLHUP);
}

TEST(an_edge_entry_reports_each_arrival_once)
{
    struct ends ends = pipe_ends(0);
    int set = set_watching(ends.reader, EPOLLIN | EPOLLET);
    for (int i = 0; i < 2; i++) {
        put_text(ends.writer, "x");
        FAILS(syscall(SYS_epoll_wait, set, UNMAPPED, 1, 0), EFAULT);
        ck_assert_int_eq(look(set), 1);
        ck_assert_int_eq(look(set), 0);
    }
}

TEST(a_one_shot_entry_is_silent_until_it_is_armed_again)
{
    struct ends ends = pipe_ends(0);
    int set = set_watching(ends.reader, EPOLLIN | EPOLLONESHOT);
    put_text(ends.writer, "x");
    ck_assert_int_eq(look(set), 1);
    OK(close(ends.writer));
    ck_assert_int_eq(look(set), 0);
    OK(control(set, EPOLL_CTL_MOD, ends.reader, EPOLLIN));
    ck_assert_int_eq(look(set), 1);
}

TEST(an_entry_lasts_as_long_as_its_open_file)
{
    int fd = OK(eventfd(1, 0)), copy = OK(dup(fd)), set = set_watching(fd, EPOLLIN);
    OK(close(fd));
    ck_assert_int_eq(OK(eventfd(1, 0)), fd);
    OK(control(set, EPOLL_CTL_ADD, fd, EPOLLIN));
    ck_assert_int_eq(look(set), 2);
    OK(close(copy));
    ck_assert_int_eq(look(set), 1);
    OK(control(set, EPOLL_CTL_DEL, fd, 0));
    ck_assert_int_eq(look(set), 0);
}

TEST(bad_requests_get_linuxs_errors)
{
    int fd = OK(eventfd(0, 0)), other = OK(eventfd(0, 0)), set = set_watching(fd, EPOLLIN);
    FAILS(epoll_create(0), EINVAL);
    FAILS(epoll_create1(1), EINVAL);
    FAILS(control(set, EPOLL_CTL_ADD, fd, EPOLLIN), EEXIST);
    FAILS(control(set, EPOLL_CTL_MOD, other, EPOLLIN), ENOENT);
    FAILS(control(set, EPOLL_CTL_DEL, other, 0), ENOENT);
    FAILS(control(set, EPOLL_CTL_ADD, CLOSED_FD, 0), EBADF);
    FAILS(control(set, EPOLL_CTL_ADD, set, 0), EINVAL);
    FAILS(control(other, EPOLL_CTL_ADD, fd, 0), EINVAL);
    FAILS(control(set, 99, fd, 0), EINVAL);
    FAILS(control(set, EPOLL_CTL_ADD, file_holding("file", "", O_RDONLY), 0), EPERM);
    FAILS(epoll_ctl(set, EPOLL_CTL_ADD, other, NULL), EFAULT);
    FAILS(syscall(SYS_epoll_wait, set, events, 0, 0), EINVAL);
    FAILS(epoll_wait(fd, events, 1, 0), EINVAL);
    FAILS(read(set, events, 8), EINVAL);
}

TEST(an_exclusive_entry_cannot_change)
{
    int fd = OK(eventfd(1, 0)), set = OK(epoll_create1(0));
    FAILS(control(set, EPOLL_CTL_ADD, fd, EPOLLIN | EPOLLEXCLUSIVE | EPOLLONESHOT), EINVAL);
    FAILS(control(set, EPOLL_CTL_ADD, OK(epoll_create1(0)), EPOLLIN | EPOLLEXCLUSIVE), EINVAL);
    OK(control(set, EPOLL_CTL_ADD, fd, EPOLLIN | EPOLLEXCLUSIVE));
    FAILS(control(set, EPOLL_CTL_MOD, fd, EPOLLIN), EINVAL);
    ck_assert_int_eq(look(set), 1);
}

TEST(sets_nest_to_a_bounded_depth_and_never_in_a_circle)
{
    int fd = OK(eventfd(0, 0)), innermost = set_watching(fd, EPOLLIN), outermost = innermost;
    for (int depth = 0; depth < 4; depth++)
        outermost = set_watching(outermost, EPOLLIN);
    FAILS(control(innermost, EPOLL_CTL_ADD, outermost, EPOLLIN), ELOOP);
    /* The errno depends on Linux's version. */
    ck_assert_int_eq(control(OK(epoll_create1(0)), EPOLL_CTL_ADD, outermost, EPOLLIN), -1);

    pid_t child = child_fork();
    if (!child)
        _exit(epoll_wait(outermost, events, 1, -1));
    await_sleep(child);
    OK(eventfd_write(fd, 1));
    ASSERT_EXITS(child, 1);
    ck_assert_int_eq(events_of(outermost), POLLIN);
    OK(eventfd_read(fd, &(eventfd_t){0}));
    ck_assert_int_eq(events_of(outermost), 0);
}

TEST(an_edge_on_a_set_follows_each_arrival_inside_it)
{
    int fd = OK(eventfd(0, 0)), outer = set_watching(set_watching(fd, EPOLLIN), EPOLLIN | EPOLLET);
    for (int i = 0; i < 3; i++) {
        OK(eventfd_write(fd, 1));
        ck_assert_int_eq(look(outer), 1);
        ck_assert_int_eq(look(outer), 0);
    }
}

TEST(a_new_entry_wakes_a_sleeper)
{
    int set = OK(epoll_create1(0));
    pid_t child = child_fork();
    if (!child)
        _exit(epoll_wait(set, events, 1, -1));
    await_sleep(child);
    OK(control(set, EPOLL_CTL_ADD, OK(eventfd(1, 0)), EPOLLIN));
    ASSERT_EXITS(child, 1);
}

TEST(thousands_of_ready_entries_each_get_their_turn)
{
    enum { BATCH = 500 };
    struct rlimit limit;
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = limit.rlim_max < 10100 ? limit.rlim_max : 10100;
    OK(setrlimit(RLIMIT_NOFILE, &limit));
    int count = (int)(limit.rlim_cur - 100) / BATCH * BATCH, set = OK(epoll_create1(0)), failures = 0;
    for (int i = 0; i < count; i++)
        failures += control(set, EPOLL_CTL_ADD, eventfd(1, 0), EPOLLIN) != 0;
    static char seen[10100];
    for (int round = 0; round < count / BATCH; round++) {
        ck_assert_int_eq(epoll_wait(set, events, BATCH, 0), BATCH);
        for (int i = 0; i < BATCH; i++)
            failures += seen[events[i].data.fd]++;
    }
    ck_assert_int_eq(failures, 0);
}
