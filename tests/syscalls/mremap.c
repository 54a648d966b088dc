#include "tests/syscalls/support/pages.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>

enum { MOVE_TO = MREMAP_MAYMOVE | MREMAP_FIXED };

TEST(mremap_checks_its_arguments)
{
    char *pages = fresh_pages(4);
    OK(munmap(pages + 2 * PAGE, PAGE));
    FAILS(mremap(pages + 1, PAGE, PAGE, 0), EINVAL);
    FAILS(mremap(pages, PAGE, 0, 0), EINVAL);
    FAILS(mremap(pages, PAGE, PAGE, 0x100), EINVAL);
    FAILS(mremap(pages, 0, PAGE, MREMAP_MAYMOVE), EINVAL);
    FAILS(mremap(pages, PAGE, PAGE, MREMAP_FIXED, pages + PAGE), EINVAL);
    FAILS(mremap(pages, 2 * PAGE, 2 * PAGE, MOVE_TO, pages + PAGE), EINVAL);
    FAILS(mremap(pages, PAGE, PAGE, MOVE_TO, pages + PAGE + 1), EINVAL);
    FAILS(mremap(pages, PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL), EINVAL);
    FAILS(mremap(pages + 2 * PAGE, PAGE, 2 * PAGE, MREMAP_MAYMOVE), EFAULT);
    FAILS(mremap(pages, 4 * PAGE, 5 * PAGE, MREMAP_MAYMOVE), EFAULT);
}
END_TEST

TEST(a_mapping_shrinks_and_grows_in_place)
{
    char *pages = memset(fresh_pages(3), 'x', 3 * PAGE);
    ck_assert_ptr_eq(mremap(pages, 3 * PAGE, PAGE, 0), pages);
    ck_assert(!page_mapped(pages + PAGE));
    ck_assert_ptr_eq(mremap(pages, PAGE, 3 * PAGE, 0), pages);
    ck_assert(pages[0] == 'x' && !pages[PAGE] && !pages[3 * PAGE - 1]);
}
END_TEST

TEST(a_hemmed_in_mapping_grows_only_by_moving)
{
    char *pages = memset(fresh_pages(3), 'x', 3 * PAGE);
    FAILS(mremap(pages + PAGE, PAGE, 2 * PAGE, 0), ENOMEM);
    char *moved = OK(mremap(pages + PAGE, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
    ck_assert(moved[0] == 'x' && !moved[PAGE]);
    ck_assert(page_mapped(pages) && !page_mapped(pages + PAGE) && page_mapped(pages + 2 * PAGE));
}
END_TEST

TEST(a_fixed_move_replaces_the_target_and_keeps_the_protection)
{
    char *target = fresh_pages(3);
    char *pages = memset(fresh_pages(2), 'x', 2 * PAGE);
    OK(mprotect(pages, 2 * PAGE, PROT_READ));
    ck_assert_ptr_eq(mremap(pages, 2 * PAGE, PAGE, MOVE_TO, target + PAGE), target + PAGE);
    ck_assert(!page_mapped(pages) && !page_mapped(pages + PAGE));
    ck_assert(!target[0] && target[PAGE] == 'x' && !target[2 * PAGE]);
    ck_assert_int_eq(signal_from_writing(target + PAGE), SIGSEGV);
}
END_TEST

TEST(dontunmap_leaves_zeros_behind)
{
    char *page = memset(fresh_pages(1), 'x', PAGE);
    char *moved = OK(mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL));
    ck_assert(*moved == 'x' && !*page);
}
END_TEST

TEST(a_file_mapping_grows_into_the_file)
{
    char *pages = OK(mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, lettered_file(4, O_RDONLY), 0));
    char *grown = OK(mremap(pages + PAGE, PAGE, 3 * PAGE, MREMAP_MAYMOVE));
    ck_assert(pages[0] == 'a' && grown[0] == 'b' && grown[2 * PAGE] == 'd');
}
END_TEST

TEST(an_empty_origin_duplicates_shared_pages)
{
    volatile char *page = OK(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    volatile char *twin = OK(mremap((void *)page, 0, PAGE, MREMAP_MAYMOVE));
    *page = 'x';
    ck_assert(twin != page && *twin == 'x');
}
END_TEST
