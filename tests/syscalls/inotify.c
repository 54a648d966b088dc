/* What the seeded comparison with tmpfs does not reach: limits, waiting and the layout of events. */
#include "tests/support/test.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct short_event {
    int watch;
    uint32_t mask, cookie, length;
    char name[16];
};

TEST(a_reader_wakes_and_a_move_shares_one_cookie)
{
    int fd = OK(inotify_init());
    OK(mkdir("old", 0700));
    OK(inotify_add_watch(fd, ".", IN_MOVE));
    ck_assert_int_eq(poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0), 0);
    if (!OK(fork()))
        _exit(rename("old", "new"));
    struct short_event from, to;
    FAILS(read(fd, &from, sizeof from - 1), EINVAL);
    ck_assert_int_eq(read(fd, &from, sizeof from), sizeof from);
    ck_assert_int_eq(read(fd, &to, sizeof to), sizeof to);
    ck_assert_uint_eq(from.mask, IN_MOVED_FROM | IN_ISDIR);
    ck_assert_str_eq(to.name, "new");
    ck_assert(from.cookie && from.cookie == to.cookie);
}
END_TEST

TEST(a_full_queue_ends_with_one_overflow)
{
    int limit = 0, queued = 0;
    FILE *setting = fopen("/proc/sys/fs/inotify/max_queued_events", "r");
    ck_assert(setting && fscanf(setting, "%d", &limit) == 1); // NOLINT(cert-err34-c)
    int fd = OK(inotify_init1(IN_NONBLOCK)), file = OK(creat("file", 0600));
    OK(inotify_add_watch(fd, "file", IN_MODIFY | IN_ATTRIB));
    for (int i = 0; i < limit + 4; i++)
        OK(i % 2 ? fchmod(file, 0600) : ftruncate(file, 0));
    OK(ioctl(fd, FIONREAD, &queued));
    ck_assert_int_eq(queued, (limit + 1) * sizeof(struct inotify_event));
    struct short_event events[512];
    long size = 0;
    for (; queued; queued -= (int)size)
        size = OK(read(fd, events, sizeof events));
    const struct inotify_event *last = (const struct inotify_event *)((char *)events + size) - 1;
    ck_assert(last->wd == -1 && last->mask == IN_Q_OVERFLOW);
    FAILS(read(fd, events, sizeof events), EAGAIN);
}
END_TEST
