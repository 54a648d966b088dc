/* Long runs of small reads, which the stub may answer from bytes that it was lent. */
#include "tests/syscalls/support/pages.h"
#include "tests/syscalls/support/sockets.h"

#include <pthread.h>

enum { COUNT = 8000, WARM = 200 };

/* A socket that holds the numbers from 0 up, and then the end of its stream. */
static int counting_socket(void)
{
    static uint32_t numbers[COUNT];
    for (uint32_t i = 0; i < COUNT; i++)
        numbers[i] = i;
    struct pair pair = tcp_pair(AF_INET);
    ck_assert_int_eq(write(pair.near, numbers, sizeof numbers), sizeof numbers);
    OK(close(pair.near));
    await_event(pair.far, POLLRDHUP);
    return pair.far;
}

/* It makes no other call, as an assertion that passes would. */
static void expect_numbers(int fd, uint32_t first, uint32_t end)
{
    for (uint32_t i = first, number = 0; i < end; i++)
        if ((i % 2 ? read(fd, &number, 4) : recv(fd, &number, 4, 0)) != 4 || number != i)
            ck_abort_msg("got %u in place of %u", number, i);
}

TEST(every_other_call_sees_what_small_reads_have_left)
{
    int fd = counting_socket(), copy = OK(dup(fd)), other = counting_socket();
    expect_numbers(fd, 0, WARM);
    ck_assert_int_eq(ioctl_number(fd, FIONREAD), (COUNT - WARM) * 4);
    expect_numbers(fd, WARM, 2 * WARM);
    expect_numbers(other, 0, WARM);
    expect_numbers(copy, 2 * WARM, 3 * WARM);
    uint32_t next = 0;
    OK(recv(copy, &next, 4, MSG_PEEK));
    expect_numbers(fd, next, COUNT);
    ck_assert_uint_eq(next, 3 * WARM);
    ck_assert_int_eq(read(fd, &next, 4), 0);
}
END_TEST

TEST(a_small_read_into_a_bad_buffer_loses_nothing)
{
    int fd = counting_socket();
    char *page = fresh_pages(1);
    OK(mprotect(page, PAGE, PROT_READ));
    expect_numbers(fd, 0, WARM);
    FAILS(read(fd, page, 4), EFAULT);
    expect_numbers(fd, WARM, 2 * WARM);
    OK(close(fd));
    FAILS(read(fd, &fd, 4), EBADF);
}
END_TEST

static _Atomic unsigned seen[COUNT];

static void *take_numbers(void *fd)
{
    for (uint32_t number = 0; read(*(int *)fd, &number, 4) == 4;)
        seen[number % COUNT]++;
    return NULL;
}

TEST(threads_that_race_get_each_byte_once)
{
    for (unsigned round = 1; round <= 5; round++) {
        int fd = counting_socket();
        pthread_t thread;
        ck_assert_int_eq(pthread_create(&thread, NULL, take_numbers, &fd), 0);
        take_numbers(&fd);
        pthread_join(thread, NULL);
        for (size_t i = 0; i < COUNT; i++)
            if (seen[i] != round)
                ck_abort_msg("%zu was read %u times in %u rounds", i, seen[i], round);
    }
}
END_TEST
