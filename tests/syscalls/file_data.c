#include "tests/syscalls/support/paths.h"

#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define FAR ((off_t)1 << 40)

static char *map_shared(int fd, size_t size)
{
    return OK(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
}

TEST(a_large_unaligned_write_reads_back)
{
    enum { SIZE = 700001 };
    static char out[SIZE], in[SIZE + 1];
    for (size_t i = 0; i < SIZE; i++)
        out[i] = (char)(i % 251);
    int fd = file_with("file", "odd");
    ck_assert_int_eq(write(fd, out, SIZE), SIZE);
    ck_assert_int_eq(pread(fd, in, sizeof in, 3), SIZE);
    ck_assert(!memcmp(in, out, SIZE));
    ck_assert(!memcmp(map_shared(fd, SIZE + 3) + 3, out, SIZE));
}
END_TEST

static void check_holes(int fd)
{
    char bytes[2];
    ck_assert_int_eq(status_of(fd).st_blocks, 16);
    ck_assert_int_eq(lseek(fd, 1, SEEK_HOLE), FILE_PAGE);
    ck_assert_int_eq(lseek(fd, FILE_PAGE, SEEK_DATA), FAR);
    ck_assert_int_eq(lseek(fd, FAR, SEEK_HOLE), FAR + 1);
    FAILS(lseek(fd, FAR + 1, SEEK_DATA), ENXIO);
    FAILS(lseek(fd, -1, SEEK_HOLE), ENXIO);
    ck_assert_int_eq(pread(fd, bytes, 2, FAR - 1), 2);
    ck_assert_mem_eq(bytes, "\0z", 2);
}

TEST(holes_take_no_room_before_or_after_mapping)
{
    int fd = file_with("file", "a");
    ck_assert_int_eq(pwrite(fd, "z", 1, FAR), 1);
    check_holes(fd);
    map_shared(fd, FILE_PAGE);
    check_holes(fd);
}
END_TEST

TEST(truncation_leaves_zeros_behind)
{
    char bytes[4];
    int fd = file_with("file", "text");
    OK(ftruncate(fd, 1));
    OK(truncate("file", 4));
    ck_assert_int_eq(pread(fd, bytes, 4, 0), 4);
    ck_assert_mem_eq(bytes, "t\0\0\0", 4);
    FAILS(ftruncate(fd, -1), EINVAL);
    FAILS(ftruncate(OK(open("file", O_RDONLY)), 0), EINVAL);
    FAILS(truncate(".", 0), EISDIR);
    FAILS(truncate("/dev/null", 0), EINVAL);
}
END_TEST

TEST(offsets_end_at_the_greatest_signed_number)
{
    int fd = file_with("file", "");
    ck_assert_int_eq(pwrite(fd, "z", 1, INT64_MAX - FAR), 1);
    OK(ftruncate(fd, INT64_MAX));
    FAILS(lseek(fd, 1, SEEK_END), EINVAL);
    FAILS(pwrite(fd, "z", 1, INT64_MAX), EINVAL);
    FAILS(write(OK(open("file", O_WRONLY | O_APPEND)), "z", 1), EFBIG);
    FAILS(fallocate(fd, 0, INT64_MAX, 1), EFBIG);
}
END_TEST

TEST(appending_ignores_the_offset)
{
    file_with("file", "a");
    int fd = OK(open("file", O_WRONLY | O_APPEND));
    ck_assert_int_eq(pwrite(fd, "b", 1, 0), 1);
    ck_assert_int_eq(lseek(fd, 0, SEEK_CUR), 0);
    ck_assert_int_eq(write(fd, "c", 1), 1);
    ck_assert_int_eq(lseek(fd, 0, SEEK_CUR), 3);
    ck_assert_str_eq(text_at("file"), "abc");
}
END_TEST

TEST(a_bad_buffer_changes_nothing)
{
    int fd = file_with("file", "text");
    FAILS(syscall(SYS_write, fd, 8, 4), EFAULT);
    FAILS(syscall(SYS_pread64, fd, 8, 4, 0), EFAULT);
    ck_assert_int_eq(status_of(fd).st_size, 4);
}
END_TEST

TEST(fallocate_reserves_and_punches)
{
    int fd = file_with("file", "text");
    OK(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 2, 1));
    ck_assert_str_eq(text_at("file"), "te");
    OK(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, 3L * FILE_PAGE));
    ck_assert(status_of(fd).st_size == 4 && status_of(fd).st_blocks == 24);
    OK(fallocate(fd, 0, FILE_PAGE, 1));
    ck_assert_int_eq(status_of(fd).st_size, FILE_PAGE + 1);
    OK(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, FILE_PAGE));
    ck_assert_int_eq(status_of(fd).st_blocks, 16);

    FAILS(fallocate(fd, 0, 0, 0), EINVAL);
    FAILS(fallocate(fd, FALLOC_FL_PUNCH_HOLE, 0, 1), EOPNOTSUPP);
    FAILS(fallocate(fd, FALLOC_FL_ZERO_RANGE, 0, 1), EOPNOTSUPP);
    FAILS(fallocate(OK(open("file", O_RDONLY)), 0, 0, 1), EBADF);
    FAILS(fallocate(OK(open("/dev/null", O_WRONLY)), 0, 0, 1), ENODEV);
}
END_TEST

static volatile sig_atomic_t size_signals;

static void count_signal(int number)
{
    size_signals++;
}

TEST(the_size_limit_shortens_a_write_and_then_signals)
{
    enum { LIMIT = 1 << 20 };
    int fd = file_with("file", "");
    ck_assert(signal(SIGXFSZ, count_signal) != SIG_ERR);
    OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT, LIMIT}));
    ck_assert_int_eq(pwrite(fd, "text", 4, LIMIT - 1), 1);
    ck_assert_int_eq(size_signals, 0);
    FAILS(pwrite(fd, "text", 4, LIMIT), EFBIG);
    FAILS(ftruncate(fd, LIMIT + 1), EFBIG);
    FAILS(fallocate(fd, 0, LIMIT, 1), EFBIG);
    ck_assert_int_eq(size_signals, 3);
}
END_TEST

TEST(reads_writes_and_mappings_see_the_same_bytes)
{
    int fd = file_with("file", "text");
    char *first = map_shared(fd, FILE_PAGE), *second = map_shared(OK(open("file", O_RDWR)), FILE_PAGE);
    first[0] = 'n';
    ck_assert_str_eq(text_at("file"), "next");
    ck_assert_int_eq(write(fd, " one", 4), 4);
    ck_assert_str_eq(second, "next one");
    OK(ftruncate(fd, 2));
    ck_assert_str_eq(first, "ne");
    OK(munmap(first, FILE_PAGE));
    OK(munmap(second, FILE_PAGE));
    ck_assert_str_eq(text_at("file"), "ne");
}
END_TEST

TEST(a_store_through_a_mapping_updates_the_time_and_mapping_alone_does_not)
{
    int fd = OK(open("file", O_RDWR | O_CREAT, 0600));
    OK(ftruncate(fd, 1));
    OK(futimens(fd, (struct timespec[]){{1, 0}, {1, 0}}));
    volatile char *page = OK(mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
    struct stat stat;
    OK(fstat(fd, &stat));
    ck_assert_int_eq(stat.st_mtime, 1);
    usleep(25000); /* past a tick of the clock that stamps files */
    *page = 1;
    OK(munmap((void *)page, 1));
    OK(fstat(fd, &stat));
    ck_assert_int_gt(stat.st_mtime, 1);
}
END_TEST
