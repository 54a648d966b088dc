#include "tests/syscalls/support/descriptors.h"

#include <sys/sendfile.h>
#include <sys/uio.h>

TEST(sendfile_moves_the_offset_or_else_the_position)
{
    int source = file_holding("source", "abcdef", O_RDONLY), sink = file_holding("sink", "", O_WRONLY);
    off_t offset = 4;
    ck_assert_int_eq(sendfile(sink, source, &offset, 100), 2);
    ck_assert_int_eq(offset, 6);
    ck_assert_int_eq(sendfile(sink, source, NULL, 3), 3);
    ck_assert_int_eq(lseek(source, 0, SEEK_CUR), 3);
    ck_assert_int_eq(sendfile(sink, source, &offset, 100), 0);
    ck_assert_str_eq(contents_of("sink", NULL), "efabc");
}

TEST(sendfile_refuses_what_linux_does)
{
    int source = file_holding("source", "abc", O_RDONLY), sink = file_holding("sink", "", O_WRONLY);
    struct ends ends = pipe_ends(0);
    put_text(ends.writer, "x");
    FAILS(sendfile(source, source, NULL, 1), EBADF);
    FAILS(sendfile(sink, sink, NULL, 1), EBADF);
    FAILS(sendfile(sink, source, UNMAPPED, 1), EFAULT);
    FAILS(sendfile(sink, source, &(off_t){-1}, 1), EINVAL);
    FAILS(sendfile(sink, ends.reader, &(off_t){0}, 1), ESPIPE);
    FAILS(sendfile(sink, ends.reader, NULL, 1), EINVAL);
    FAILS(sendfile(OK(open("sink", O_WRONLY | O_APPEND)), source, NULL, 1), EINVAL);
}

TEST(sendfile_copies_a_large_file_but_only_fills_a_pipe)
{
    enum { SIZE = 300000 };
    int source = file_holding("source", "", O_RDWR), sink = file_holding("sink", "", O_RDWR);
    ck_assert_int_eq(pwrite(source, "end", 3, SIZE - 3), 3);
    ck_assert_int_eq(sendfile(sink, source, &(off_t){0}, 1 << 30), SIZE);
    OK(lseek(sink, -3, SEEK_END));
    ck_assert_str_eq(get_text(sink), "end");

    struct ends ends = pipe_ends(0);
    ck_assert_int_eq(sendfile(ends.writer, source, NULL, SIZE), 65536);
    OK(fcntl(ends.writer, F_SETFL, O_NONBLOCK));
    FAILS(sendfile(ends.writer, source, NULL, SIZE), EAGAIN);
    ck_assert_int_eq(lseek(source, 0, SEEK_CUR), 65536);
}

TEST(splice_and_tee_go_through_pipes)
{
    int source = file_holding("source", "abcdef", O_RDONLY), sink = file_holding("sink", "....", O_WRONLY);
    struct ends first = pipe_ends(0), second = pipe_ends(0);
    off64_t offset = 1;
    ck_assert_int_eq(splice(source, &offset, first.writer, NULL, 4, 0), 4);
    ck_assert_int_eq(offset, 5);
    ck_assert_int_eq(tee(first.reader, second.writer, 100, 0), 4);
    ck_assert_int_eq(splice(first.reader, NULL, sink, &(off64_t){2}, 3, 0), 3);
    ck_assert_int_eq(splice(first.reader, NULL, second.writer, NULL, 100, 0), 1);
    ck_assert_str_eq(contents_of("sink", NULL), "..bcd");
    ck_assert_str_eq(get_text(second.reader), "bcdee");
    FAILS(splice(first.reader, NULL, sink, NULL, 1, SPLICE_F_NONBLOCK), EAGAIN);
    OK(close(first.writer));
    ck_assert_int_eq(splice(first.reader, NULL, sink, NULL, 1, 0), 0);
}

TEST(splice_refuses_what_linux_does)
{
    int file = file_holding("file", "abc", O_RDWR);
    struct ends ends = pipe_ends(0);
    FAILS(splice(file, NULL, file, NULL, 1, 0), EINVAL);
    FAILS(splice(ends.reader, NULL, ends.writer, NULL, 1, 0), EINVAL);
    FAILS(splice(file, NULL, ends.writer, &(off64_t){0}, 1, 0), ESPIPE);
    FAILS(splice(file, NULL, ends.reader, NULL, 1, 0), EBADF);
    FAILS(splice(file, NULL, ends.writer, NULL, 1, 1 << 20), EINVAL);
    FAILS(tee(file, ends.writer, 1, 0), EINVAL);
    FAILS(vmsplice(file, &(struct iovec){"x", 1}, 1, 0), EBADF);
    catch_signal(SIGPIPE, 0);
    OK(close(ends.reader));
    FAILS(splice(file, NULL, ends.writer, NULL, 1, 0), EPIPE);
    ck_assert_int_eq(signals_caught, 1);
}

TEST(splice_waits_for_the_first_byte)
{
    struct ends ends = pipe_ends(0);
    int sink = file_holding("sink", "", O_WRONLY);
    pid_t child = child_fork();
    if (!child)
        _exit((int)splice(ends.reader, NULL, sink, NULL, 100, 0));
    await_sleep(child);
    ck_assert_int_eq(vmsplice(ends.writer, &(struct iovec){"late", 4}, 1, 0), 4);
    ASSERT_EXITS(child, 4);
    ck_assert_str_eq(contents_of("sink", NULL), "late");
}

TEST(copy_file_range_copies_between_regular_files)
{
    int source = file_holding("source", "abcdef", O_RDWR), sink = file_holding("sink", "....", O_WRONLY);
    off64_t from = 2, to = 1;
    ck_assert_int_eq(copy_file_range(source, &from, sink, &to, 100, 0), 4);
    ck_assert(from == 6 && to == 5);
    ck_assert_int_eq(copy_file_range(source, NULL, sink, NULL, 1, 0), 1);
    ck_assert_int_eq(copy_file_range(source, &from, sink, NULL, 1, 0), 0);
    ck_assert_str_eq(contents_of("sink", NULL), "acdef");

    FAILS(copy_file_range(source, &(off64_t){0}, source, &(off64_t){2}, 3, 0), EINVAL);
    ck_assert_int_eq(copy_file_range(source, &(off64_t){0}, source, &(off64_t){3}, 3, 0), 3);
    ck_assert_str_eq(contents_of("source", NULL), "abcabc");
    FAILS(copy_file_range(source, NULL, sink, NULL, 1, 1), EINVAL);
    FAILS(copy_file_range(sink, NULL, source, NULL, 1, 0), EBADF);
    FAILS(copy_file_range(source, NULL, pipe_ends(0).writer, NULL, 1, 0), EINVAL);
    FAILS(copy_file_range(OK(open(".", O_RDONLY)), NULL, sink, NULL, 1, 0), EISDIR);
    FAILS(copy_file_range(OK(open("/proc/uptime", O_RDONLY)), NULL, sink, NULL, 1, 0), EXDEV);
}
