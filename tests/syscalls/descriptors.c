#include "tests/syscalls/support/descriptors.h"

#include <stdint.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/uio.h>

static char buffer[16];

TEST(dup_takes_the_lowest_free_number_and_shares_the_position)
{
    int fd = file_holding("file", "abcdef", O_RDONLY | O_CLOEXEC);
    int first = OK(dup(fd)), second = OK(dup(fd));
    OK(close(first));
    FAILS(close(first), EBADF);
    ck_assert_int_eq(dup(fd), first);
    ck_assert_int_eq(fcntl(first, F_GETFD), 0);
    ck_assert_int_eq(lseek(first, 4, SEEK_SET), 4);
    ck_assert_str_eq(get_text(second), "ef");
    ck_assert_int_eq(fcntl(fd, F_DUPFD_CLOEXEC, 700), 700);
    ck_assert_int_eq(fcntl(fd, F_DUPFD, 700), 701);
    ck_assert_int_eq(fcntl(700, F_GETFD), FD_CLOEXEC);
}

TEST(dup2_closes_what_it_replaces)
{
    struct ends ends = pipe_ends(O_CLOEXEC);
    ck_assert_int_eq(dup2(ends.writer, ends.writer), ends.writer);
    ck_assert_int_eq(fcntl(ends.writer, F_GETFD), FD_CLOEXEC);
    FAILS(dup3(ends.writer, ends.writer, 0), EINVAL);
    FAILS(dup3(ends.writer, 50, O_APPEND), EINVAL);
    FAILS(dup2(CLOSED_FD, CLOSED_FD), EBADF);
    FAILS(dup2(CLOSED_FD, ends.writer), EBADF);
    FAILS(dup2(ends.writer, -1), EBADF);
    ck_assert_int_eq(events_of(ends.reader), 0);
    ck_assert_int_eq(dup2(ends.reader, ends.writer), ends.writer);
    ck_assert_int_eq(events_of(ends.reader), POLLHUP);
    ck_assert_int_eq(fcntl(ends.writer, F_GETFD), 0);
}

TEST(the_limit_bounds_new_descriptors)
{
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){40, 40}));
    FAILS(dup2(1, 40), EBADF);
    FAILS(fcntl(1, F_DUPFD, 40), EINVAL);
    while (OK(dup(1)) < 38)
        ;
    FAILS(pipe((int[2]){0}), EMFILE);
    ck_assert_int_eq(dup(1), 39);
    FAILS(dup(1), EMFILE);
}

TEST(close_range_closes_or_marks)
{
    for (int fd = 100; fd < 300; fd++)
        OK(dup2(1, fd));
    FAILS(syscall(SYS_close_range, 5, 4, 0), EINVAL);
    FAILS(syscall(SYS_close_range, 100, 101, 1), EINVAL);
    OK(syscall(SYS_close_range, 101, 200, 0));
    OK(syscall(SYS_close_range, 202, ~0U, CLOSE_RANGE_CLOEXEC));
    for (int fd = 100; fd < 300; fd++)
        ck_assert_int_eq(fcntl(fd, F_GETFD), fd == 100 || fd == 201 ? 0 : fd > 201 ? FD_CLOEXEC : -1);
}

static void *close_in_a_private_table(void *unused)
{
    return (void *)syscall(SYS_close_range, 100, 100, CLOSE_RANGE_UNSHARE);
}

TEST(close_range_can_unshare_first)
{
    OK(dup2(1, 100));
    void *result;
    pthread_join(thread_start(close_in_a_private_table, NULL), &result);
    ck_assert_ptr_null(result);
    OK(fcntl(100, F_GETFD));
}

TEST(only_status_flags_change)
{
    int fd = file_holding("file", "abc", O_WRONLY);
    int before = OK(fcntl(fd, F_GETFL));
    OK(fcntl(fd, F_SETFL, O_RDWR | O_APPEND | O_TRUNC | O_ASYNC));
    ck_assert_int_eq(fcntl(fd, F_GETFL), before | O_APPEND);
    put_text(fd, "d");
    ck_assert_str_eq(contents_of("file", NULL), "abcd");
    OK(ioctl(fd, FIONBIO, &(int){1}));
    ck_assert_int_eq(fcntl(fd, F_GETFL), before | O_APPEND | O_NONBLOCK);
    OK(ioctl(fd, FIOCLEX));
    ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
    FAILS(fcntl(fd, 9999), EINVAL);
    FAILS(ioctl(fd, TCGETS, (char[64]){0}), ENOTTY);
    FAILS(ioctl(fd, FIONBIO, UNMAPPED), EFAULT);
}

TEST(a_path_descriptor_only_names)
{
    int fd = file_holding("file", "abc", O_PATH);
    ck_assert_int_eq(fcntl(OK(dup(fd)), F_GETFL), O_PATH);
    FAILS(read(fd, buffer, 1), EBADF);
    FAILS(lseek(fd, 0, SEEK_SET), EBADF);
    FAILS(fcntl(fd, F_SETFL, 0), EBADF);
    FAILS(ioctl(fd, FIOCLEX), EBADF);
    ck_assert_int_eq(events_of(fd), POLLNVAL);
}

TEST(positioned_calls_leave_the_position)
{
    int fd = file_holding("file", "abcdef", O_RDWR);
    ck_assert_int_eq(pwrite(fd, "XY", 2, 1), 2);
    ck_assert_int_eq(pread(fd, buffer, 3, 2), 3);
    ck_assert_str_eq(buffer, "Yde");
    int unread;
    OK(ioctl(fd, FIONREAD, &unread));
    ck_assert_int_eq(unread, 6);
    ck_assert_str_eq(get_text(fd), "aXYdef");
}

TEST(bad_transfers_fail_in_linuxs_order)
{
    int fd = file_holding("file", "abc", O_RDONLY);
    FAILS(pread(CLOSED_FD, buffer, 1, -1), EINVAL);
    FAILS(syscall(SYS_write, fd, UNMAPPED, -1L), EBADF);
    FAILS(syscall(SYS_read, fd, buffer, -1L), EFAULT);
    FAILS(syscall(SYS_read, fd, UNMAPPED, 1), EFAULT);
    FAILS(pread(fd, buffer, 2, INT64_MAX), EINVAL);
    FAILS(syscall(SYS_fstat, fd, UNMAPPED), EFAULT);
    FAILS(lseek(fd, 0, 5), EINVAL);
    FAILS(read(OK(open(".", O_RDONLY)), buffer, 1), EISDIR);
    FAILS(syscall(SYS_readv, fd, UNMAPPED, 1), EFAULT);
    FAILS(syscall(SYS_readv, fd, UNMAPPED, 1025), EINVAL);
    FAILS(readv(fd, (struct iovec[]){{buffer, 1}, {buffer, SIZE_MAX}}, 2), EINVAL);
    FAILS(preadv2(fd, &(struct iovec){buffer, 1}, 1, 0, 1 << 30), EOPNOTSUPP);
    ck_assert_int_eq(readv(fd, NULL, 0), 0);
}

TEST(vectors_gather_and_scatter)
{
    int fd = file_holding("file", "", O_RDWR);
    ck_assert_int_eq(writev(fd, (struct iovec[]){{"ab", 2}, {NULL, 0}, {"cde", 3}}, 3), 5);
    ck_assert_int_eq(pwritev2(fd, &(struct iovec){"f", 1}, 1, 0, RWF_APPEND), 1);
    ck_assert_int_eq(preadv(fd, (struct iovec[]){{buffer + 3, 2}, {buffer, 3}}, 2, 1), 5);
    ck_assert_str_eq(buffer, "defbc");
    ck_assert_int_eq(preadv2(fd, &(struct iovec){buffer, 9}, 1, -1, 0), 1);
    ck_assert_int_eq(preadv(fd, (struct iovec[]){{buffer, 2}, {UNMAPPED, 2}}, 2, 0), 2);
}

TEST(only_files_and_folders_flush)
{
    int fd = file_holding("file", "abc", O_RDONLY), stream = pipe_ends(0).reader;
    OK(fsync(fd));
    OK(fdatasync(OK(open(".", O_RDONLY))));
    OK(syncfs(stream));
    OK(sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE));
    OK(readahead(fd, 0, 10));
    FAILS(fsync(stream), EINVAL);
    FAILS(syncfs(CLOSED_FD), EBADF);
    FAILS(sync_file_range(fd, -1, 0, 0), EINVAL);
    FAILS(sync_file_range(stream, 0, 0, 0), ESPIPE);
    FAILS(readahead(stream, 0, 10), EINVAL);
    ck_assert_int_eq(posix_fadvise(fd, 0, 0, POSIX_FADV_WILLNEED), 0);
    ck_assert_int_eq(posix_fadvise(fd, 0, 0, 99), EINVAL);
    ck_assert_int_eq(posix_fadvise(stream, 0, 0, POSIX_FADV_NORMAL), ESPIPE);
}

TEST(an_eventfd_counts)
{
    int fd = OK(eventfd(2, EFD_NONBLOCK));
    eventfd_t value;
    OK(eventfd_write(fd, 3));
    FAILS(read(fd, buffer, 7), EINVAL);
    OK(eventfd_read(fd, &value));
    ck_assert_uint_eq(value, 5);
    FAILS(eventfd_read(fd, &value), EAGAIN);
    FAILS(eventfd_write(fd, UINT64_MAX), EINVAL);
    OK(eventfd_write(fd, UINT64_MAX - 1));
    ck_assert_int_eq(events_of(fd), POLLIN);
    FAILS(eventfd_write(fd, 1), EAGAIN);
    FAILS(eventfd(0, O_APPEND), EINVAL);
}

TEST(a_semaphore_gives_one_at_a_time_and_wakes_a_reader)
{
    int fd = OK(eventfd(0, EFD_SEMAPHORE));
    eventfd_t value;
    pid_t child = child_fork();
    if (!child)
        _exit(eventfd_read(fd, &value) ? 0 : (int)value);
    await_sleep(child);
    OK(eventfd_write(fd, 2));
    ASSERT_EXITS(child, 1);
    ck_assert_int_eq(events_of(fd), POLLIN | POLLOUT);
}

TEST(cancelling_a_notification_that_was_never_asked_for_succeeds)
{
    OK(fcntl(OK(open(".", O_RDONLY)), F_NOTIFY, DN_MULTISHOT));
    FAILS(fcntl(-1, F_NOTIFY, 0), EBADF);
}
