/* madvise, msync, mincore, locks and NUMA policies. */
#include "tests/syscalls/support/pages.h"

#include <fcntl.h>
#include <linux/mempolicy.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(dontneed_zeroes_pages_on_both_sides_of_a_hole)
{
    char *pages = memset(fresh_pages(4), 'x', 4 * PAGE);
    OK(munmap(pages + PAGE, PAGE));
    FAILS(madvise(pages, 3 * PAGE, MADV_DONTNEED), ENOMEM);
    ck_assert(!pages[0] && !pages[2 * PAGE] && pages[3 * PAGE] == 'x');
}
END_TEST

TEST(dontneed_brings_back_a_private_mapping_s_file)
{
    char *page = OK(mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE, lettered_file(1, O_RDONLY), 0));
    *page = 'x';
    OK(madvise(page, PAGE, MADV_DONTNEED));
    ck_assert_int_eq(*page, 'a');
    FAILS(madvise(page, PAGE, MADV_FREE), EINVAL);
    FAILS(madvise(page, PAGE, MADV_WIPEONFORK), EINVAL);
}
END_TEST

TEST(hints_keep_the_data_and_bad_advice_is_refused)
{
    char *page = memset(fresh_pages(1), 'x', PAGE);
    const int hints[] = {MADV_NORMAL, MADV_RANDOM, MADV_SEQUENTIAL, MADV_WILLNEED, MADV_DONTDUMP, MADV_COLD};
    for (size_t i = 0; i < sizeof hints / sizeof *hints; i++)
        OK(madvise(page, PAGE, hints[i]));
    ck_assert_int_eq(*page, 'x');
    FAILS(madvise(page, PAGE, 77), EINVAL);
    FAILS(madvise(page + 1, PAGE, MADV_NORMAL), EINVAL);
    FAILS(madvise(page, SIZE_MAX, MADV_NORMAL), EINVAL);
    FAILS(madvise(page, PAGE, MADV_REMOVE), EINVAL);
    OK(madvise(NULL, 0, MADV_DONTNEED));
}
END_TEST

TEST(remove_punches_a_hole_in_the_file)
{
    int fd = lettered_file(3, O_RDWR);
    char *pages = OK(mmap(NULL, 2 * PAGE, READ_WRITE, MAP_SHARED, fd, PAGE));
    OK(madvise(pages + PAGE, PAGE, MADV_REMOVE));
    char bytes[2];
    ck_assert_int_eq(pread(fd, bytes, 2, 2 * PAGE - 1), 2);
    ck_assert(bytes[0] == 'b' && !bytes[1]);
}
END_TEST

TEST(a_child_lacks_dontfork_pages_and_has_wiped_ones_zeroed)
{
    char *pages = memset(fresh_pages(4), 'x', 4 * PAGE);
    OK(madvise(pages, 2 * PAGE, MADV_DONTFORK));
    OK(madvise(pages + PAGE, PAGE, MADV_DOFORK));
    OK(madvise(pages + 2 * PAGE, 2 * PAGE, MADV_WIPEONFORK));
    OK(madvise(pages + 3 * PAGE, PAGE, MADV_KEEPONFORK));
    pid_t child = OK(fork());
    if (!child)
        _exit(page_mapped(pages) || pages[PAGE] != 'x' || pages[2 * PAGE] || pages[3 * PAGE] != 'x');
    int status = -1;
    OK(waitpid(child, &status, 0));
    ck_assert_int_eq(status, 0);
    ck_assert_int_eq(signal_from_reading(pages), SIGSEGV);
}
END_TEST

TEST(msync_checks_its_flags_and_range)
{
    char *pages = OK(mmap(NULL, 2 * PAGE, READ_WRITE, MAP_SHARED, lettered_file(2, O_RDWR), 0));
    OK(msync(pages, 2 * PAGE, MS_SYNC | MS_INVALIDATE));
    FAILS(msync(pages, PAGE, MS_SYNC | MS_ASYNC), EINVAL);
    FAILS(msync(pages + 1, PAGE, MS_SYNC), EINVAL);
    OK(munmap(pages + PAGE, PAGE));
    FAILS(msync(pages, 2 * PAGE, MS_SYNC), ENOMEM);
}
END_TEST

TEST(mincore_shows_touched_and_locked_pages)
{
    char *pages = fresh_pages(4);
    pages[PAGE] = 'x';
    OK(mlock(pages + 2 * PAGE + 1, 1));
    unsigned char resident[4];
    OK(mincore(pages, 4 * PAGE, resident));
    ck_assert_mem_eq(resident, "\0\1\1\0", 4);
    FAILS(mincore(pages + 1, PAGE, resident), EINVAL);
    OK(munmap(pages + 3 * PAGE, PAGE));
    FAILS(mincore(pages, 4 * PAGE, resident), ENOMEM);
    FAILS(mincore(pages, PAGE, (unsigned char *)pages + 3 * PAGE), EFAULT);
}
END_TEST

TEST(locked_pages_cannot_be_dropped)
{
    char *page = fresh_pages(1);
    OK(mlock(page, PAGE));
    FAILS(madvise(page, PAGE, MADV_DONTNEED), EINVAL);
    FAILS(msync(page, PAGE, MS_INVALIDATE), EBUSY);
    OK(munlock(page, PAGE));
    OK(madvise(page, PAGE, MADV_DONTNEED));

    OK(mlockall(MCL_FUTURE));
    page = fresh_pages(1);
    FAILS(madvise(page, PAGE, MADV_FREE), EINVAL);
    OK(munlockall());
    OK(madvise(page, PAGE, MADV_FREE));
}
END_TEST

TEST(locks_count_against_their_limit)
{
    char *pages = fresh_pages(3);
    OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){2 * PAGE, 2 * PAGE}));
    OK(mlock(pages, 2 * PAGE));
    OK(mlock(pages, PAGE));
    FAILS(mlock(pages + 2 * PAGE, PAGE), ENOMEM);
    FAILS(mmap(NULL, PAGE, READ_WRITE, PRIVATE_ZEROS | MAP_LOCKED, -1, 0), EAGAIN);
    FAILS(mlockall(MCL_CURRENT), ENOMEM);
    FAILS(mlockall(MCL_ONFAULT), EINVAL);
    FAILS(mlock2(pages, PAGE, 2), EINVAL);
    OK(munmap(pages, PAGE));
    FAILS(munlock(pages, PAGE), ENOMEM);
    OK(mlock(pages + 2 * PAGE, PAGE));
    OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}));
    FAILS(mlock(pages + PAGE, PAGE), EPERM);
}
END_TEST

/* A host may be built without NUMA, or forbid these calls in a container. The sandbox must have them. */
static bool host_lacks_policies(void)
{
    return syscall(SYS_get_mempolicy, NULL, NULL, 0L, NULL, 0L) && access("/home/user", W_OK);
}

static int policy_at(const void *address, uint64_t *nodes)
{
    int mode = -1;
    OK(syscall(SYS_get_mempolicy, &mode, nodes, 65L, address, address ? (long)MPOL_F_ADDR : 0L));
    return mode;
}

TEST(a_task_s_policy_reads_back_and_is_inherited)
{
    if (host_lacks_policies())
        return;
    uint64_t nodes = 1;
    OK(syscall(SYS_set_mempolicy, MPOL_BIND, &nodes, 65L));
    FAILS(syscall(SYS_set_mempolicy, MPOL_DEFAULT, &nodes, 65L), EINVAL);
    FAILS(syscall(SYS_set_mempolicy, MPOL_BIND, NULL, 0L), EINVAL);
    FAILS(syscall(SYS_set_mempolicy, MPOL_BIND, &(uint64_t){1UL << 63}, 65L), EINVAL);
    FAILS(syscall(SYS_set_mempolicy, 99, NULL, 0L), EINVAL);
    pid_t child = OK(fork());
    if (!child)
        _exit(policy_at(NULL, &nodes));
    int status = -1;
    OK(waitpid(child, &status, 0));
    ck_assert_int_eq(WEXITSTATUS(status), MPOL_BIND);
}
END_TEST

TEST(mbind_sets_the_policy_of_its_pages_alone)
{
    if (host_lacks_policies())
        return;
    char *pages = fresh_pages(3);
    uint64_t nodes = 1;
    OK(syscall(SYS_mbind, pages, PAGE, (long)MPOL_PREFERRED, &nodes, 65L, 0));
    ck_assert(policy_at(pages + PAGE, &nodes) == MPOL_DEFAULT && nodes == 0);
    ck_assert(policy_at(pages, &nodes) == MPOL_PREFERRED && nodes == 1);
    OK(munmap(pages + PAGE, PAGE));
    FAILS(syscall(SYS_mbind, pages, 3 * PAGE, (long)MPOL_BIND, &nodes, 65L, 0), EFAULT);
}
END_TEST
