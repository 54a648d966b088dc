#include "tests/syscalls/support/descriptors.h"

#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { CAPACITY = 65536 };

static char bytes[4 * CAPACITY];

static int unread(int fd)
{
    int count;
    OK(ioctl(fd, FIONREAD, &count));
    return count;
}

TEST(bytes_arrive_in_order_and_then_the_end)
{
    struct ends ends = pipe_ends(0);
    put_text(ends.writer, "one ");
    put_text(ends.writer, "two");
    ck_assert_int_eq(unread(ends.reader), 7);
    OK(close(ends.writer));
    ck_assert_int_eq(events_of(ends.reader), POLLIN | POLLHUP);
    ck_assert_str_eq(get_text(ends.reader), "one two");
    ck_assert_str_eq(get_text(ends.reader), "");
}

TEST(each_end_goes_one_way_and_has_no_position)
{
    struct ends ends = pipe_ends(O_NONBLOCK | O_CLOEXEC);
    FAILS(read(ends.writer, bytes, 1), EBADF);
    FAILS(write(ends.reader, bytes, 1), EBADF);
    FAILS(lseek(ends.reader, 0, SEEK_CUR), ESPIPE);
    FAILS(pread(ends.reader, bytes, 1, 0), ESPIPE);
    FAILS(read(ends.reader, bytes, 1), EAGAIN);
    ck_assert_int_eq(read(ends.reader, bytes, 0), 0);
    ck_assert_int_eq(fcntl(ends.writer, F_GETFL), O_WRONLY | O_NONBLOCK);
    ck_assert_int_eq(fcntl(ends.reader, F_GETFD), FD_CLOEXEC);
    struct stat first, second;
    OK(fstat(ends.reader, &first));
    OK(fstat(ends.writer, &second));
    ck_assert_uint_eq(first.st_mode, S_IFIFO | 0600);
    ck_assert_uint_eq(first.st_ino, second.st_ino);
}

TEST(a_failed_pipe_call_leaves_no_descriptor)
{
    int next = OK(dup(1));
    OK(close(next));
    FAILS(syscall(SYS_pipe2, UNMAPPED, 0), EFAULT);
    FAILS(pipe2((int[2]){0}, O_APPEND), EINVAL);
    ck_assert_int_eq(dup(1), next);
}

TEST(a_write_with_no_reader_raises_sigpipe)
{
    struct ends ends = pipe_ends(0);
    catch_signal(SIGPIPE, 0);
    OK(close(ends.reader));
    ck_assert_int_eq(events_of(ends.writer), POLLOUT | POLLERR);
    ck_assert_int_eq(write(ends.writer, "", 0), 0);
    FAILS(write(ends.writer, "x", 1), EPIPE);
    ck_assert_int_eq(signals_caught, 1);
}

TEST(a_small_write_goes_in_whole_or_not_at_all)
{
    struct ends ends = pipe_ends(O_NONBLOCK);
    ck_assert_int_eq(write(ends.writer, bytes, CAPACITY - 10), CAPACITY - 10);
    ck_assert_int_eq(events_of(ends.writer), 0);
    FAILS(write(ends.writer, bytes, 11), EAGAIN);
    ck_assert_int_eq(write(ends.writer, bytes, 10), 10);
    ck_assert_int_eq(read(ends.reader, bytes, PIPE_BUF - 1), PIPE_BUF - 1);
    FAILS(write(ends.writer, bytes, 1), EAGAIN);
    ck_assert_int_eq(read(ends.reader, bytes, 1), 1);
    ck_assert_int_eq(write(ends.writer, bytes, sizeof bytes), PIPE_BUF);
}

TEST(records_from_several_writers_never_mix)
{
    enum { WRITERS = 3, RECORDS = 60, SIZE = 3000 };
    struct ends ends = pipe_ends(0);
    pid_t children[WRITERS];
    for (int writer = 0; writer < WRITERS; writer++) {
        children[writer] = child_fork();
        if (children[writer])
            continue;
        memset(bytes, 'a' + writer, SIZE);
        for (int i = 0; i < RECORDS; i++)
            CHILD_CHECK(write(ends.writer, bytes, SIZE) == SIZE);
        _exit(0);
    }
    for (int i = 0; i < WRITERS * RECORDS; i++) {
        ck_assert_int_eq(read(ends.reader, bytes, SIZE), SIZE);
        ck_assert_mem_eq(bytes, bytes + 1, SIZE - 1);
    }
    for (int writer = 0; writer < WRITERS; writer++)
        ASSERT_EXITS(children[writer], 0);
}

TEST(a_large_write_waits_for_the_reader)
{
    struct ends ends = pipe_ends(0);
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(i % 251);
    pid_t child = child_fork();
    if (!child)
        _exit(write(ends.writer, bytes, sizeof bytes) != sizeof bytes);
    static char received[sizeof bytes];
    for (size_t done = 0; done < sizeof bytes;)
        done += (size_t)OK(read(ends.reader, received + done, sizeof received - done));
    ck_assert(!memcmp(received, bytes, sizeof bytes));
    ASSERT_EXITS(child, 0);
}

TEST(a_signal_ends_a_write_with_its_count_so_far)
{
    struct ends ends = pipe_ends(0);
    catch_signal(SIGUSR1, SA_RESTART);
    pid_t child = child_fork();
    if (!child)
        _exit(write(ends.writer, bytes, sizeof bytes) != CAPACITY);
    OK(poll(&(struct pollfd){.fd = ends.reader, .events = POLLIN}, 1, -1));
    OK(kill(child, SIGUSR1));
    ASSERT_EXITS(child, 0);
}

TEST(a_bad_buffer_loses_nothing)
{
    struct ends ends = pipe_ends(0);
    FAILS(syscall(SYS_write, ends.writer, UNMAPPED, 4), EFAULT);
    put_text(ends.writer, "kept");
    FAILS(syscall(SYS_read, ends.reader, UNMAPPED, 4), EFAULT);
    ck_assert_str_eq(get_text(ends.reader), "kept");
}

TEST(a_buffer_that_ends_early_moves_the_pages_before_the_end)
{
    struct ends ends = pipe_ends(0);
    char *pages = OK(mmap(NULL, 3 * PIPE_BUF, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    OK(mprotect(pages + 2 * PIPE_BUF, PIPE_BUF, PROT_NONE));
    FAILS(write(ends.writer, pages + 2 * PIPE_BUF - 5, 10), EFAULT);
    ck_assert_int_eq(write(ends.writer, pages, 3 * PIPE_BUF), 2 * PIPE_BUF);
    ck_assert_int_eq(read(ends.reader, pages + PIPE_BUF, 2 * PIPE_BUF), PIPE_BUF);
    ck_assert_int_eq(unread(ends.reader), PIPE_BUF);
}

TEST(the_capacity_is_a_power_of_two_that_holds_the_contents)
{
    struct ends ends = pipe_ends(O_NONBLOCK);
    ck_assert_int_eq(fcntl(ends.reader, F_GETPIPE_SZ), CAPACITY);
    ck_assert_int_eq(fcntl(ends.reader, F_SETPIPE_SZ, 1), 4096);
    ck_assert_int_eq(fcntl(ends.reader, F_SETPIPE_SZ, 9000), 16384);
    ck_assert_int_eq(write(ends.writer, bytes, sizeof bytes), 16384);
    FAILS(fcntl(ends.reader, F_SETPIPE_SZ, 8192), EBUSY);
    FAILS(fcntl(ends.reader, F_SETPIPE_SZ, 1 << 30), EPERM);
    FAILS(fcntl(ends.reader, F_SETPIPE_SZ, -1), EINVAL);
    FAILS(fcntl(file_holding("file", "", O_RDONLY), F_GETPIPE_SZ), EBADF);
    ck_assert_int_eq(fcntl(ends.writer, F_SETPIPE_SZ, 32768), 32768);
    ck_assert_int_eq(unread(ends.reader), 16384);
}

TEST(packets_keep_their_bounds)
{
    struct ends ends = pipe_ends(O_DIRECT);
    put_text(ends.writer, "first");
    put_text(ends.writer, "second");
    put_text(ends.writer, "third");
    ck_assert_str_eq(get_text(ends.reader), "first");
    ck_assert_int_eq(read(ends.reader, bytes, 2), 2);
    ck_assert_str_eq(get_text(ends.reader), "third");
}

TEST(a_fifo_opens_without_waiting_only_to_read)
{
    OK(mkfifo("fifo", 0600));
    FAILS(open("fifo", O_WRONLY | O_NONBLOCK), ENXIO);
    int reader = OK(open("fifo", O_RDONLY | O_NONBLOCK));
    ck_assert_int_eq(events_of(reader), 0);
    int writer = OK(open("fifo", O_WRONLY | O_NONBLOCK));
    put_text(writer, "dropped");
    OK(close(writer));
    ck_assert_int_eq(events_of(reader), POLLIN | POLLHUP);
    OK(close(reader));
    ck_assert_int_eq(unread(OK(open("fifo", O_RDWR))), 0);
}

TEST(each_side_of_a_fifo_waits_for_the_other)
{
    OK(mkfifo("fifo", 0600));
    for (int mode = O_RDONLY; mode <= O_WRONLY; mode++) {
        pid_t child = child_fork();
        if (!child)
            _exit(open("fifo", mode) < 0);
        await_sleep(child);
        OK(close(OK(open("fifo", O_WRONLY - mode))));
        ASSERT_EXITS(child, 0);
    }
}

TEST(a_pipe_reopens_through_proc)
{
    struct ends ends = pipe_ends(0);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends.reader);
    put_text(OK(open(path, O_WRONLY)), "back door");
    ck_assert_str_eq(get_text(ends.reader), "back door");
}

TEST(the_owner_of_an_asynchronous_end_gets_a_signal)
{
    struct ends ends = pipe_ends(0);
    catch_signal(SIGIO, 0);
    FAILS(fcntl(ends.reader, F_SETOWN, UNUSED_PID), ESRCH);
    OK(fcntl(ends.reader, F_SETOWN, getpid()));
    ck_assert_int_eq(fcntl(ends.reader, F_GETOWN), getpid());
    OK(fcntl(ends.reader, F_SETFL, O_ASYNC));
    put_text(ends.writer, "x");
    ck_assert_int_eq(signals_caught, 1);

    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    OK(sigprocmask(SIG_BLOCK, &set, NULL));
    OK(fcntl(ends.reader, F_SETSIG, SIGRTMIN));
    put_text(ends.writer, "y");
    siginfo_t info;
    OK(sigwaitinfo(&set, &info));
    ck_assert_int_eq(info.si_code, POLL_IN);
    ck_assert_int_eq(info.si_fd, ends.reader);

    OK(fcntl(ends.reader, F_SETSIG, 0));
    OK(fcntl(ends.reader, F_SETFL, 0));
    put_text(ends.writer, "z");
    ck_assert_int_eq(signals_caught, 1);
}
