#include "tests/syscalls/support/paths.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

TEST(null_takes_everything_and_gives_nothing)
{
    char byte;
    int fd = OK(open("/dev/null", O_RDWR | O_CREAT | O_TRUNC, 0644));
    ck_assert_int_eq(status_of(fd).st_mode, S_IFCHR | 0666);
    ck_assert_int_eq(status_of(fd).st_rdev, makedev(1, 3));
    ck_assert_int_eq(syscall(SYS_write, fd, 8, 100), 100);
    ck_assert_int_eq(read(fd, &byte, 1), 0);
    ck_assert_int_eq(lseek(fd, 5, SEEK_SET), 0);
    ck_assert(!isatty(fd));
    FAILS(mmap(NULL, FILE_PAGE, PROT_READ, MAP_PRIVATE, fd, 0), ENODEV);
}
END_TEST

TEST(zero_and_full_give_zeros)
{
    char bytes[] = "ab";
    int zero = OK(open("/dev/zero", O_RDWR)), full = OK(open("/dev/full", O_RDWR));
    ck_assert_int_eq(read(zero, bytes, 1), 1);
    ck_assert_int_eq(read(full, bytes + 1, 1), 1);
    ck_assert_mem_eq(bytes, "\0\0", 2);
    FAILS(write(full, "x", 1), ENOSPC);
    FAILS(syscall(SYS_read, zero, 8, 1), EFAULT);
    char *page = OK(mmap(NULL, FILE_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, zero, 0));
    ck_assert_int_eq(page[0]++, 0);
}
END_TEST

TEST(random_bytes_do_not_repeat)
{
    char first[32], second[32];
    int fd = OK(open("/dev/urandom", O_RDWR));
    ck_assert_int_eq(read(fd, first, sizeof first), sizeof first);
    ck_assert_int_eq(read(OK(open("/dev/random", O_RDONLY)), second, sizeof second), sizeof second);
    ck_assert_mem_ne(first, second, sizeof first);
    ck_assert_int_eq(write(fd, first, sizeof first), sizeof first);
}
END_TEST

TEST(the_standard_names_lead_to_descriptors)
{
    OK(dup2(file_with("file", "text"), STDIN_FILENO));
    ck_assert_str_eq(text_at("/dev/stdin"), "text");
    ck_assert_str_eq(text_at("/dev/fd/0"), "text");
}
END_TEST
