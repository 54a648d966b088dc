/* A process that maps memory often, for which the sentry prepares ranges and pages ahead. */
#include "tests/syscalls/support/children.h"
#include "tests/syscalls/support/pages.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>

enum { WARM = 40, PIECE_PAGES = 256, PIECES = 12 };

static char *after_many_mappings(size_t count)
{
    for (int i = 0; i < WARM; i++) {
        char *page = fresh_pages(1);
        ck_assert_int_eq(page[0], 0);
        page[0] = 1;
        OK(munmap(page, PAGE));
    }
    return fresh_pages(count);
}

TEST(an_unmapped_page_faults_at_once)
{
    char *pages = after_many_mappings(2);
    pages[0] = pages[PAGE] = 1;
    OK(munmap(pages, PAGE));
    ck_assert_int_eq(signal_from_reading(pages), SIGSEGV);
    ck_assert_int_eq(signal_from_reading(pages + PAGE), 0);
}
END_TEST

TEST(a_fixed_mapping_next_to_the_last_is_left_alone)
{
    static const int protections[] = {READ_WRITE, PROT_READ};
    for (size_t i = 0; i < 4; i++) {
        char *last = after_many_mappings(64), *place = last - (1 + i / 2) * PAGE;
        while (page_mapped(place))
            place -= PAGE;
        ck_assert_ptr_eq(mmap(place, PAGE, protections[i % 2], PRIVATE_ZEROS | MAP_FIXED_NOREPLACE, -1, 0),
                         place);
        ck_assert_int_eq(signal_from_writing(place), i % 2 ? SIGSEGV : 0);
        for (int later = 0; later < WARM; later++)
            *fresh_pages(1) = 1;
        ck_assert_int_eq(*place, 0);
    }
}
END_TEST

TEST(a_mapping_moves_and_grows_next_to_the_last)
{
    char *last = after_many_mappings(64), *place = last - 8 * PAGE;
    while (page_mapped(place))
        place -= PAGE;
    *last = 'x';
    ck_assert_ptr_eq(mremap(last, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, place), place);
    char *grown = mremap(place, PAGE, 4 * PAGE, MREMAP_MAYMOVE);
    ck_assert_ptr_ne(grown, MAP_FAILED);
    for (int later = 0; later < WARM; later++)
        ck_assert_int_eq(*fresh_pages(1), 0);
    ck_assert_int_eq(*grown, 'x');
}
END_TEST

TEST(parent_and_child_get_pages_of_their_own)
{
    *after_many_mappings(1) = 1;
    pid_t child = child_fork();
    if (!child) {
        char *page = mmap(NULL, PAGE, READ_WRITE, PRIVATE_ZEROS, -1, 0);
        _exit(page == MAP_FAILED || page[0]++);
    }
    ASSERT_EXITS(child, 0);
    ck_assert_int_eq(*fresh_pages(1), 0);
}
END_TEST

static size_t resident_pages(void *piece)
{
    unsigned char states[PIECE_PAGES];
    OK(mincore(piece, PIECE_PAGES * PAGE, states));
    size_t count = 0;
    for (size_t i = 0; i < PIECE_PAGES; i++)
        count += states[i] & 1;
    return count;
}

TEST(a_growing_heap_is_all_zeros_and_keeps_what_is_written)
{
    static const char zeros[PIECE_PAGES * PAGE];
    char *pieces[PIECES];
    for (int i = 0; i < PIECES; i++) {
        pieces[i] = fresh_pages(PIECE_PAGES);
        pieces[i][sizeof zeros - 1] = 1;
        ck_assert_int_eq(memcmp(pieces[i], zeros, sizeof zeros - 1), 0);
        memset(pieces[i], i + 1, sizeof zeros);
    }
    for (int i = 0; i < PIECES; i++)
        ck_assert_ptr_null(memchr(pieces[i], 0, sizeof zeros));
}
END_TEST

static char *last_of_a_growing_heap(void)
{
    char *piece = NULL;
    for (int i = 0; i < PIECES; i++)
        piece = memset(fresh_pages(PIECE_PAGES), 1, PIECE_PAGES * PAGE);
    return piece;
}

static sigjmp_buf before_fault;

static void leave_fault(int number, siginfo_t *info, void *context)
{
    siglongjmp(before_fault, info->si_code);
}

TEST(a_large_piece_is_gone_as_soon_as_it_is_unmapped)
{
    OK(sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = leave_fault, .sa_flags = SA_SIGINFO}, NULL));
    for (volatile int i = 0; i < PIECES; i++) {
        char *piece = last_of_a_growing_heap();
        switch (sigsetjmp(before_fault, true)) {
        case 0:
            ck_abort_msg("read %d", munmap(piece, PIECE_PAGES * PAGE) ?: *(volatile char *)piece);
        case SEGV_MAPERR:
            break;
        default:
            ck_abort_msg("the fault has the wrong code");
        }
    }
}
END_TEST

TEST(what_takes_the_place_of_an_unmapped_piece_stays)
{
    for (int i = 0; i < PIECES; i++) {
        char *piece = last_of_a_growing_heap();
        int error = munmap(piece, PIECE_PAGES * PAGE);
        char *page = mmap(piece, PAGE, READ_WRITE, PRIVATE_ZEROS | MAP_FIXED_NOREPLACE, -1, 0);
        ck_assert(!error && page == piece && *page == 0);
        *page = 'x';
        ck_assert_int_eq(signal_from_reading(page + PAGE), SIGSEGV);
        ck_assert_int_eq(*page, 'x');
    }
}
END_TEST

TEST(a_fixed_mapping_where_the_heap_would_grow_is_left_alone)
{
    for (int i = 0; i < PIECES; i++) {
        char *place = last_of_a_growing_heap() - PAGE;
        while (page_mapped(place))
            place -= PAGE;
        ck_assert_ptr_eq(mmap(place, PAGE, READ_WRITE, PRIVATE_ZEROS | MAP_FIXED_NOREPLACE, -1, 0), place);
        *place = 'x';
        last_of_a_growing_heap();
        ck_assert_int_eq(*place, 'x');
    }
}
END_TEST

/* Gives NULL unless a piece was not its own. */
static void *map_and_unmap(void *mark)
{
    for (int i = 0; i < 20 * PIECES; i++) {
        void *volatile *piece = mmap(NULL, PIECE_PAGES * PAGE, READ_WRITE, PRIVATE_ZEROS, -1, 0);
        if (piece == MAP_FAILED || *piece)
            return mark;
        *piece = mark;
        if (getppid() < 0 || *piece != mark || munmap((void *)piece, PIECE_PAGES * PAGE))
            return mark;
    }
    return NULL;
}

TEST(threads_reuse_the_places_that_others_have_just_unmapped)
{
    pthread_t threads[4];
    static char marks[4];
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, map_and_unmap, &marks[i]), 0);
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++) {
        void *failure;
        ck_assert_int_eq(pthread_join(threads[i], &failure), 0);
        ck_assert_ptr_null(failure);
    }
}
END_TEST

TEST(pieces_that_go_unused_stop_being_filled)
{
    for (int i = 0; i < PIECES; i++)
        memset(fresh_pages(PIECE_PAGES), 1, PIECE_PAGES * PAGE);
    fresh_pages(PIECE_PAGES);
    /* A host whose huge pages are always on may round the first one up. */
    fresh_pages(PIECE_PAGES);
    for (int i = 0; i < PIECES; i++)
        ck_assert_uint_eq(resident_pages(fresh_pages(PIECE_PAGES)), 0);
}
END_TEST
