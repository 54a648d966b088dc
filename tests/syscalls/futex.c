/* The futex call itself. Its use by the C library is in pthreads.c. */
#include "tests/syscalls/support/signalling.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>

static uint32_t first, second;

static long futex(uint32_t *word, int operation, uint32_t value, uintptr_t fourth, uint32_t *other,
                  uint32_t third)
{
    return syscall(SYS_futex, word, operation, value, fourth, other, third);
}

static long wake(uint32_t *word, int count)
{
    return futex(word, FUTEX_WAKE_PRIVATE, count, 0, NULL, 0);
}

/* Moving a word's waiters to the same word counts them. */
static void await_waiters(uint32_t *word, int flags, int count)
{
    while (OK(futex(word, FUTEX_REQUEUE | flags, 0, INT_MAX, word, 0)) < count)
        usleep(200);
}

static void *wait_on_first(void *bitset)
{
    return (void *)futex(&first, FUTEX_WAIT_BITSET_PRIVATE, 0, 0, NULL, (uintptr_t)bitset);
}

static void start_waiters(pthread_t *threads, int count)
{
    for (int i = 0; i < count; i++) {
        threads[i] = start_thread(wait_on_first, (void *)(1UL << i));
        await_waiters(&first, FUTEX_PRIVATE_FLAG, i + 1);
    }
}

static void join_waiters(pthread_t *threads, int count)
{
    for (int i = 0; i < count; i++)
        ck_assert_int_eq(join_thread(threads[i]), 0);
}

TEST(bad_futex_arguments_get_their_errors)
{
    struct timespec invalid = {0, 1000000000};
    FAILS(futex(&first, FUTEX_WAIT, 1, 0, NULL, 0), EAGAIN);
    FAILS(futex(&first, FUTEX_WAIT, 1, (uintptr_t)&invalid, NULL, 0), EINVAL);
    FAILS(futex(&first, FUTEX_WAIT, 1, 8, NULL, 0), EFAULT);
    FAILS(futex(UNMAPPED, FUTEX_WAIT_PRIVATE, 0, 0, NULL, 0), EFAULT);
    FAILS(futex(UNMAPPED, FUTEX_WAKE, 1, 0, NULL, 0), EFAULT);
    ck_assert_int_eq(wake(UNMAPPED, 1), 0);
    FAILS(wake((uint32_t *)9, 1), EINVAL);
    FAILS(futex(&first, FUTEX_WAKE_BITSET, 1, 0, NULL, 0), EINVAL);
    FAILS(futex(&first, FUTEX_WAKE | FUTEX_CLOCK_REALTIME, 1, 0, NULL, 0), ENOSYS);
    FAILS(futex(&first, 99, 0, 0, NULL, 0), ENOSYS);
    FAILS(futex(&first, FUTEX_REQUEUE, -1, 0, &second, 0), EINVAL);
    FAILS(futex(&first, FUTEX_CMP_REQUEUE, 1, 1, &second, 5), EAGAIN);
    FAILS(syscall(SYS_set_robust_list, &first, 1), EINVAL);
}

TEST(a_wait_ends_no_sooner_than_its_timeout)
{
    struct timespec short_time = {0, 2000000};
    int64_t start = now_on(CLOCK_MONOTONIC);
    FAILS(futex(&first, FUTEX_WAIT, 0, (uintptr_t)&short_time, NULL, 0), ETIMEDOUT);
    ck_assert_int_ge(now_on(CLOCK_MONOTONIC) - start, short_time.tv_nsec);

    struct timespec end = time_after(CLOCK_REALTIME, short_time.tv_nsec);
    FAILS(futex(&first, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, (uintptr_t)&end, NULL, 1), ETIMEDOUT);
    FAILS(futex(&first, FUTEX_WAIT_BITSET, 0, (uintptr_t)&short_time, NULL, 1), ETIMEDOUT);
}

TEST(wakes_go_by_bitset_and_then_by_age)
{
    pthread_t threads[3];
    start_waiters(threads, 3);
    ck_assert_int_eq(futex(&first, FUTEX_WAKE, INT_MAX, 0, NULL, 0), 0);
    ck_assert_int_eq(futex(&first, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, 0, NULL, 2), 1);
    join_waiters(&threads[1], 1);
    ck_assert_int_eq(wake(&first, 0), 1);
    join_waiters(&threads[0], 1);
    ck_assert_int_eq(wake(&first, INT_MAX), 1);
    join_waiters(&threads[2], 1);
}

TEST(requeue_wakes_some_and_moves_others)
{
    pthread_t threads[4];
    start_waiters(threads, 4);
    ck_assert_int_eq(futex(&first, FUTEX_CMP_REQUEUE_PRIVATE, 1, 2, &second, 0), 3);
    ck_assert_int_eq(wake(&second, INT_MAX), 2);
    ck_assert_int_eq(wake(&first, INT_MAX), 1);
    join_waiters(threads, 4);
}

static long wake_op(uint32_t *word, unsigned operation, unsigned operand, unsigned test, unsigned compared)
{
    return futex(&second, FUTEX_WAKE_OP_PRIVATE, 1, 1, word, FUTEX_OP(operation, operand, test, compared));
}

TEST(wake_op_changes_the_word_and_tests_its_old_value)
{
    pthread_t thread;
    start_waiters(&thread, 1);
    ck_assert_int_eq(wake_op(&first, FUTEX_OP_ADD, -3, FUTEX_OP_CMP_NE, 0), 0);
    ck_assert_int_eq((int)first, -3);
    ck_assert_int_eq(wake_op(&first, FUTEX_OP_XOR | FUTEX_OP_OPARG_SHIFT, 1, FUTEX_OP_CMP_LT, -2), 1);
    ck_assert_int_eq((int)first, -1);
    join_waiters(&thread, 1);

    FAILS(wake_op(&first, 7, 0, FUTEX_OP_CMP_EQ, 0), ENOSYS);
    uint32_t *page = OK(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    FAILS(wake_op(page, FUTEX_OP_SET, 1, FUTEX_OP_CMP_EQ, 0), EFAULT);
}

static uint32_t *child_word;

static void wait_in_child(void)
{
    _exit(futex(child_word, FUTEX_WAIT, 0, 0, NULL, 0) ? 1 : 0);
}

TEST(a_shared_futex_is_the_same_at_any_address)
{
    int fd = OK(memfd_create("words", 0));
    OK(ftruncate(fd, 8192));
    uint32_t *whole = OK(mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
    child_word = OK(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 4096));
    pid_t child = start_child(wait_in_child);
    await_waiters(&whole[1024], 0, 1);
    ck_assert_int_eq(futex(whole, FUTEX_WAKE, 1, 0, NULL, 0), 0);
    ck_assert_int_eq(futex(&whole[1024], FUTEX_WAKE, 1, 0, NULL, 0), 1);
    ck_assert_int_eq(await_child(child), 0);
}

static void *lock_first(void *unused)
{
    FAILS(futex(&first, FUTEX_UNLOCK_PI, 0, 0, NULL, 0), EPERM);
    OK(futex(&first, FUTEX_LOCK_PI, 0, 0, NULL, 0));
    ck_assert_int_eq(first & FUTEX_TID_MASK, gettid());
    return (void *)futex(&first, FUTEX_UNLOCK_PI, 0, 0, NULL, 0);
}

static void *fail_to_lock_first(void *unused)
{
    FAILS(futex(&first, FUTEX_TRYLOCK_PI, 0, 0, NULL, 0), EAGAIN);
    FAILS(futex(&first, FUTEX_LOCK_PI, 0, (uintptr_t) & (struct timespec){1, 0}, NULL, 0), ETIMEDOUT);
    return NULL;
}

TEST(an_inheritance_lock_passes_to_its_waiter)
{
    OK(futex(&first, FUTEX_LOCK_PI, 0, 0, NULL, 0));
    ck_assert_int_eq(first, gettid());
    FAILS(futex(&first, FUTEX_LOCK_PI, 0, 0, NULL, 0), EDEADLK);
    pthread_t thread = start_thread(lock_first, NULL);
    while (!(__atomic_load_n(&first, __ATOMIC_SEQ_CST) & FUTEX_WAITERS))
        usleep(200);
    join_thread(start_thread(fail_to_lock_first, NULL));
    OK(futex(&first, FUTEX_UNLOCK_PI, 0, 0, NULL, 0));
    ck_assert_int_eq(join_thread(thread), 0);
    ck_assert_int_eq(first, 0);

    first = FUTEX_TID_MASK;
    FAILS(futex(&first, FUTEX_LOCK_PI, 0, 0, NULL, 0), ESRCH);
}

static struct ring {
    struct robust_list_head head;
    struct robust_list link;
    uint32_t word;
} * ring;

static void exit_with_endless_list(void)
{
    ring->head = (struct robust_list_head){.list = {&ring->link}, .futex_offset = sizeof ring->link};
    ring->link.next = &ring->link;
    ring->word = gettid();
    void *head = NULL;
    size_t size = 0;
    syscall(SYS_set_robust_list, &ring->head, sizeof ring->head);
    syscall(SYS_get_robust_list, 0, &head, &size);
    _exit(head == &ring->head && size == sizeof ring->head ? 0 : 1);
}

TEST(a_robust_list_that_loops_is_still_released)
{
    ring = shared_page();
    ck_assert_int_eq(await_child(start_child(exit_with_endless_list)), 0);
    ck_assert_uint_eq(ring->word, FUTEX_OWNER_DIED);
}

static long wait_on_both(uint32_t expected, const struct timespec *deadline)
{
    struct futex_waitv words[] = {
        {.uaddr = (uintptr_t)&first, .flags = FUTEX_32 | FUTEX_PRIVATE_FLAG},
        {.val = expected, .uaddr = (uintptr_t)&second, .flags = FUTEX_32 | FUTEX_PRIVATE_FLAG}};
    return syscall(SYS_futex_waitv, words, 2, 0, deadline, CLOCK_MONOTONIC);
}

static void *wait_on_both_for_ever(void *unused)
{
    return (void *)wait_on_both(0, NULL);
}

TEST(waiting_on_several_words_names_the_one_woken)
{
    FAILS(syscall(SYS_futex_waitv, NULL, 1, 0, NULL, 0), EINVAL);
    FAILS(syscall(SYS_futex_waitv, UNMAPPED, FUTEX_WAITV_MAX + 1, 0, NULL, 0), EINVAL);
    FAILS(syscall(SYS_futex_waitv, UNMAPPED, 1, 0, NULL, 0), EFAULT);
    FAILS(wait_on_both(1, NULL), EAGAIN);
    FAILS(wait_on_both(0, &(struct timespec){0, 1}), ETIMEDOUT);
    pthread_t thread = start_thread(wait_on_both_for_ever, NULL);
    await_waiters(&second, FUTEX_PRIVATE_FLAG, 1);
    ck_assert_int_eq(wake(&second, 1), 1);
    ck_assert_int_eq(join_thread(thread), 1);
    ck_assert_int_eq(wake(&first, 1), 0);
}

static void *wait_then_hold_second(void *unused)
{
    long result = futex(&first, FUTEX_WAIT_REQUEUE_PI_PRIVATE, 0, 0, &second, 0);
    bool holds = !result && (second & FUTEX_TID_MASK) == (uint32_t)gettid();
    return (void *)(intptr_t)(holds && !futex(&second, FUTEX_UNLOCK_PI_PRIVATE, 0, 0, NULL, 0));
}

TEST(a_waiter_requeued_to_a_lock_returns_holding_it)
{
    FAILS(futex(&first, FUTEX_WAIT_REQUEUE_PI_PRIVATE, 0, 0, &first, 0), EINVAL);
    FAILS(futex(&first, FUTEX_WAIT_REQUEUE_PI_PRIVATE, 1, 0, &second, 0), EAGAIN);
    FAILS(futex(&first, FUTEX_CMP_REQUEUE_PI_PRIVATE, 2, 0, &second, 0), EINVAL);
    FAILS(futex(&first, FUTEX_CMP_REQUEUE_PI_PRIVATE, 1, 0, &second, 1), EAGAIN);
    OK(futex(&second, FUTEX_LOCK_PI_PRIVATE, 0, 0, NULL, 0));
    pthread_t thread = start_thread(wait_then_hold_second, NULL);
    while (!OK(futex(&first, FUTEX_CMP_REQUEUE_PI_PRIVATE, 1, 1, &second, 0)))
        usleep(200);
    OK(futex(&second, FUTEX_UNLOCK_PI_PRIVATE, 0, 0, NULL, 0));
    ck_assert(join_thread(thread));
}
