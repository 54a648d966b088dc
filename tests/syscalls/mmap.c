#include "tests/syscalls/support/pages.h"

#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GIB ((size_t)1 << 30)

TEST(mmap_checks_its_arguments)
{
    char *page = fresh_pages(1);
    FAILS(mmap(NULL, 0, PROT_READ, PRIVATE_ZEROS, -1, 0), EINVAL);
    FAILS(mmap(NULL, SIZE_MAX, PROT_READ, PRIVATE_ZEROS, -1, 0), ENOMEM);
    FAILS(mmap(NULL, (size_t)1 << 47, PROT_NONE, PRIVATE_ZEROS, -1, 0), ENOMEM);
    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_ANONYMOUS, -1, 0), EINVAL);
    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_ANONYMOUS | MAP_SHARED_VALIDATE, -1, 0), EINVAL);
    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_ANONYMOUS | MAP_SHARED | MAP_GROWSDOWN, -1, 0), EINVAL);
    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, -1, 0), EBADF);
    FAILS(syscall(SYS_mmap, NULL, PAGE, PROT_READ, PRIVATE_ZEROS, -1, 1L), EINVAL);
    FAILS(mmap(page + 1, PAGE, PROT_READ, PRIVATE_ZEROS | MAP_FIXED, -1, 0), EINVAL);
    FAILS(mmap((void *)-PAGE, PAGE, PROT_READ, PRIVATE_ZEROS | MAP_FIXED, -1, 0), ENOMEM);
    FAILS(mmap(page, PAGE, PROT_READ, PRIVATE_ZEROS | MAP_FIXED_NOREPLACE, -1, 0), EEXIST);
}
END_TEST

TEST(mmap_checks_the_file)
{
    int ends[2];
    OK(pipe(ends));
    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, ends[0], 0), ENODEV);
    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, OK(open(".", O_RDONLY)), 0), ENODEV);
    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, lettered_file(1, O_WRONLY), 0), EACCES);
    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, lettered_file(1, O_PATH), 0), EBADF);
    int fd = lettered_file(1, O_RDWR);
    FAILS(mmap(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE, fd, INT64_MAX & -PAGE), EOVERFLOW);
    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_SHARED_VALIDATE | 0x200000, fd, 0), EOPNOTSUPP);
    OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED | 0x200000, fd, 0));
}
END_TEST

TEST(a_free_hint_is_taken_and_a_used_one_is_not)
{
    char *pages = fresh_pages(3);
    OK(munmap(pages + PAGE, PAGE));
    ck_assert_ptr_eq(mmap(pages + PAGE + 5, PAGE, PROT_READ, PRIVATE_ZEROS, -1, 0), pages + PAGE);
    ck_assert_ptr_ne(OK(mmap(pages, PAGE, PROT_READ, PRIVATE_ZEROS, -1, 0)), pages);
    ck_assert_uint_lt((uintptr_t)OK(mmap(NULL, PAGE, PROT_READ, PRIVATE_ZEROS | MAP_32BIT, -1, 0)), 2 * GIB);
}
END_TEST

TEST(a_fixed_mapping_replaces_only_its_own_pages)
{
    char *pages = memset(fresh_pages(3), 'x', 3 * PAGE);
    OK(mmap(pages + PAGE, 1, READ_WRITE, PRIVATE_ZEROS | MAP_FIXED, -1, 0));
    ck_assert(pages[PAGE - 1] == 'x' && !pages[PAGE] && !pages[2 * PAGE - 1] && pages[2 * PAGE] == 'x');
}
END_TEST

TEST(munmap_makes_holes_and_accepts_them)
{
    char *pages = fresh_pages(3);
    OK(munmap(pages + PAGE, 1));
    ck_assert(page_mapped(pages) && !page_mapped(pages + PAGE) && page_mapped(pages + 2 * PAGE));
    ck_assert_int_eq(signal_from_reading(pages + PAGE), SIGSEGV);
    FAILS(munmap(pages + 1, PAGE), EINVAL);
    FAILS(munmap(pages, 0), EINVAL);
    FAILS(munmap(pages, SIZE_MAX), EINVAL);
    OK(munmap(pages, 3 * PAGE));
    ck_assert(!page_mapped(pages) && !page_mapped(pages + 2 * PAGE));
}
END_TEST

TEST(a_private_file_mapping_keeps_its_writes_to_itself)
{
    int fd = lettered_file(3, O_RDONLY);
    char *pages = OK(mmap(NULL, 3 * PAGE, READ_WRITE, MAP_PRIVATE, fd, PAGE));
    ck_assert(pages[0] == 'b' && pages[PAGE] == 'c');
    pages[0] = 'x';
    char byte = 0;
    OK(pread(fd, &byte, 1, PAGE));
    ck_assert_int_eq(byte, 'b');
    ck_assert_int_eq(signal_from_reading(pages + 2 * PAGE), SIGBUS);
    FAILS(pread(fd, pages + 2 * PAGE, 1, 0), EFAULT);
}
END_TEST

TEST(a_shared_file_mapping_is_the_file_and_outlives_its_name)
{
    int fd = lettered_file(1, O_RDWR);
    volatile char *page = OK(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, 0));
    page[0] = 'x';
    char byte = 0;
    OK(pread(fd, &byte, 1, 0));
    OK(pwrite(fd, "y", 1, 1));
    OK(close(fd));
    OK(unlink("file"));
    ck_assert(byte == 'x' && page[1] == 'y' && page[2] == 'a');
}
END_TEST

TEST(a_read_only_file_never_becomes_shared_and_writable)
{
    int fd = lettered_file(1, O_RDONLY);
    FAILS(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, 0), EACCES);
    char *page = OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0));
    FAILS(mprotect(page, PAGE, READ_WRITE), EACCES);
    char *twin = OK(mremap(page, 0, PAGE, MREMAP_MAYMOVE));
    FAILS(mprotect(twin, PAGE, PROT_WRITE), EACCES);
    FAILS(madvise(page, PAGE, MADV_REMOVE), EACCES);
    FAILS(pread(fd, page, 1, 0), EFAULT);
    ck_assert_int_eq(signal_from_writing(page), SIGSEGV);
}
END_TEST

TEST(a_child_writes_to_shared_memory_and_not_to_private)
{
    int zero = OK(open("/dev/zero", O_RDWR));
    char *shared[] = {OK(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)),
                      OK(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, zero, 0))};
    char *private[] = {fresh_pages(1), OK(mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE, zero, 0))};
    for (int i = 0; i < 2; i++) {
        ck_assert(!*shared[i] && !signal_from_writing(shared[i]) && !signal_from_writing(private[i]));
        ck_assert(*shared[i] == '!' && !*private[i]);
    }
}
END_TEST

TEST(protection_holds_for_the_guest_and_for_syscalls)
{
    int fd = lettered_file(2, O_RDWR);
    char *pages = fresh_pages(3);
    OK(mprotect(pages + PAGE, 1, PROT_READ));
    OK(mprotect(pages + 2 * PAGE, PAGE, PROT_NONE));
    ck_assert_int_eq(signal_from_writing(pages + PAGE), SIGSEGV);
    ck_assert_int_eq(signal_from_reading(pages + PAGE), 0);
    ck_assert_int_eq(signal_from_reading(pages + 2 * PAGE), SIGSEGV);
    ck_assert_int_eq(pread(fd, pages, 2 * PAGE, 0), PAGE);
    FAILS(pread(fd, pages + PAGE, 1, 0), EFAULT);
    FAILS(pwrite(fd, pages + 2 * PAGE, 1, 0), EFAULT);
}
END_TEST

TEST(mprotect_stops_at_a_hole)
{
    char *pages = fresh_pages(3);
    OK(munmap(pages + PAGE, PAGE));
    FAILS(mprotect(pages, 3 * PAGE, PROT_READ), ENOMEM);
    ck_assert_int_eq(signal_from_writing(pages), SIGSEGV);
    ck_assert_int_eq(signal_from_writing(pages + 2 * PAGE), 0);
    FAILS(mprotect(pages + 1, PAGE, PROT_READ), EINVAL);
    FAILS(mprotect(pages, PAGE, 0x100), EINVAL);
    FAILS(mprotect(pages, PAGE, PROT_READ | PROT_GROWSDOWN), EINVAL);
    FAILS(mprotect(pages, SIZE_MAX, PROT_READ), ENOMEM);
    OK(mprotect(pages + PAGE, 0, PROT_READ));
}
END_TEST

TEST(generated_code_runs)
{
    static const unsigned char return_42[] = {0xb8, 42, 0, 0, 0, 0xc3};
    void *page = memcpy(fresh_pages(1), return_42, sizeof return_42);
    OK(mprotect(page, PAGE, PROT_READ | PROT_EXEC));
    ck_assert_int_eq(((int (*)(void))page)(), 42);
}
END_TEST

TEST(huge_reservations_can_be_used_in_part)
{
    char *reserved = OK(mmap(NULL, 64 * GIB, PROT_NONE, PRIVATE_ZEROS, -1, 0));
    OK(mprotect(reserved + 33 * GIB, PAGE, READ_WRITE));
    char *sparse = OK(mmap(NULL, 10 * GIB, READ_WRITE, PRIVATE_ZEROS | MAP_NORESERVE, -1, 0));
    ck_assert(!signal_from_writing(reserved + 33 * GIB) && !signal_from_writing(sparse + 9 * GIB));
}
END_TEST

TEST(the_break_grows_shrinks_and_comes_back_zeroed)
{
    long first = syscall(SYS_brk, 0);
    char *page = (char *)((first + PAGE - 1) & -PAGE);
    long grown = syscall(SYS_brk, page + 100);
    page[50] = 'x';
    long shrunk = syscall(SYS_brk, first);
    bool still_mapped = page_mapped(page);
    syscall(SYS_brk, page + 100);
    char byte = *(volatile char *)(page + 50);
    syscall(SYS_brk, first);
    ck_assert(grown == (long)(page + 100) && shrunk == first && !still_mapped && !byte);

    ck_assert_int_eq(syscall(SYS_brk, 1L), syscall(SYS_brk, -1L));
    OK(mmap(page + 256 * PAGE, PAGE, PROT_NONE, PRIVATE_ZEROS | MAP_FIXED_NOREPLACE, -1, 0));
    ck_assert_int_lt(syscall(SYS_brk, page + 256 * PAGE), (long)(page + 256 * PAGE));
}
END_TEST

TEST(the_address_space_limit_counts_reservations)
{
    char *page = fresh_pages(1);
    OK(setrlimit(RLIMIT_AS, &(struct rlimit){GIB / 4, GIB / 4}));
    FAILS(mmap(NULL, GIB / 4, PROT_NONE, PRIVATE_ZEROS, -1, 0), ENOMEM);
    FAILS(mremap(page, PAGE, GIB / 4, MREMAP_MAYMOVE), ENOMEM);
    char *half = OK(mmap(NULL, GIB / 8, PROT_NONE, PRIVATE_ZEROS, -1, 0));
    OK(mmap(half, GIB / 8, PROT_READ, PRIVATE_ZEROS | MAP_FIXED, -1, 0));
}
END_TEST

TEST(the_data_limit_counts_private_writable_pages)
{
    OK(setrlimit(RLIMIT_DATA, &(struct rlimit){GIB / 16, GIB / 16}));
    FAILS(mmap(NULL, GIB / 8, READ_WRITE, PRIVATE_ZEROS, -1, 0), ENOMEM);
    FAILS(sbrk(GIB / 8), ENOMEM);
    OK(mmap(NULL, GIB / 8, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    FAILS(mprotect(OK(mmap(NULL, GIB / 8, PROT_READ, PRIVATE_ZEROS, -1, 0)), GIB / 8, READ_WRITE), ENOMEM);
}
END_TEST

TEST(raising_the_stack_limit_makes_room_at_once)
{
    struct rlimit limit;
    OK(getrlimit(RLIMIT_STACK, &limit));
    limit.rlim_cur = GIB / 16;
    OK(setrlimit(RLIMIT_STACK, &limit));
    char *frame = __builtin_frame_address(0);
    ck_assert_int_eq(signal_from_writing(frame - GIB / 32), 0);
    ck_assert_int_eq(signal_from_writing(frame - GIB / 16 - PAGE), SIGSEGV);
}
END_TEST
