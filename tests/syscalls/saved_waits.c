/* Waits for time, signals, futexes and semaphores that are blocked across a snapshot. */
#include "tests/syscalls/support/interlude.h"
#include "tests/syscalls/support/signalling.h"
#include "tests/syscalls/support/sockets.h"

#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/sem.h>

static long futex(uint32_t *word, int operation, long value, long fourth, uint32_t *other, long third)
{
    return syscall(SYS_futex, word, operation, value, fourth, other, third);
}

/* A wait that began again at the interlude would last half as long again. */
TEST(timeouts_neither_end_early_nor_start_again)
{
    long milliseconds = interludes_happen() ? 2000 : 300;
    int64_t span = milliseconds * 1000000;
    struct timespec time = {span / 1000000000, span % 1000000000}, poll_time = time;
    struct timeval coarse = {time.tv_sec, time.tv_nsec / 1000}, select_time = coarse;
    struct pair pair = unix_pair(SOCK_STREAM);
    OK(setsockopt(pair.far, SOL_SOCKET, SO_RCVTIMEO, &coarse, sizeof coarse));
    int set = OK(semget(IPC_PRIVATE, 1, 0600));
    sigset_t signals = only(SIGUSR1);
    struct epoll_event event;
    uint32_t word = 0;
    const struct {
        long call[7], result;
    } waits[] = {
        {{SYS_nanosleep, (long)&time}, 0},
        {{SYS_poll, 0, 0, milliseconds}, 0},
        {{SYS_ppoll, 0, 0, (long)&poll_time}, 0},
        {{SYS_select, 0, 0, 0, 0, (long)&select_time}, 0},
        {{SYS_epoll_wait, epoll_create(1), (long)&event, 1, milliseconds}, 0},
        {{SYS_futex, (long)&word, FUTEX_WAIT_PRIVATE, 0, (long)&time}, -ETIMEDOUT},
        {{SYS_rt_sigtimedwait, (long)&signals, 0, (long)&time, 8}, -EAGAIN},
        {{SYS_semtimedop, set, (long)&(struct sembuf){.sem_op = -1}, 1, (long)&time}, -EAGAIN},
        {{SYS_read, pair.far, (long)&event, 1}, -EAGAIN},
    };
    enum { COUNT = sizeof waits / sizeof *waits };
    struct blocked *calls[COUNT];
    int64_t began = now_on(CLOCK_MONOTONIC);
    for (int i = 0; i < COUNT; i++)
        calls[i] = block_in(waits[i].call);
    usleep((unsigned)milliseconds * 500);
    int64_t halfway = now_on(CLOCK_MONOTONIC);
    interlude();
    for (int i = 0; i < COUNT; i++)
        ck_assert(!has_returned(calls[i]) || now_on(CLOCK_MONOTONIC) >= began + span * 9 / 10);
    bool prompt = interludes_happen() && now_on(CLOCK_MONOTONIC) < began + span;
    for (int i = 0; i < COUNT; i++)
        ck_assert_int_eq(result_of(calls[i]), waits[i].result);
    ck_assert(!prompt || now_on(CLOCK_MONOTONIC) < halfway + span);
    ck_assert(!poll_time.tv_sec && !poll_time.tv_nsec && !select_time.tv_sec && !select_time.tv_usec);
    OK(semctl(set, 0, IPC_RMID));
}

static sigset_t mask_after_handler;

static void note_mask(int number, siginfo_t *info, void *context)
{
    mask_after_handler = ((ucontext_t *)context)->uc_sigmask;
}

TEST(a_calls_own_signal_mask_holds_and_then_ends)
{
    handle(SIGUSR1, note_mask, 0);
    block(SIGUSR1);
    sigset_t mask = only(SIGUSR2);
    struct epoll_event event;
    struct blocked *calls[] = {
        BLOCK_IN(SYS_rt_sigsuspend, (long)&mask, 8),
        BLOCK_IN(SYS_ppoll, 0, 0, 0, (long)&mask, 8),
        BLOCK_IN(SYS_epoll_pwait, epoll_create(1), (long)&event, 1, -1, (long)&mask, 8),
    };
    interlude();
    for (int i = 0; i < 3; i++) {
        ck_assert(!has_returned(calls[i]));
        sigemptyset(&mask_after_handler);
        pthread_kill(blocked_thread(calls[i]), SIGUSR1);
        ck_assert_int_eq(result_of(calls[i]), -EINTR);
        ck_assert(sigismember(&mask_after_handler, SIGUSR1) && !sigismember(&mask_after_handler, SIGUSR2));
    }
}

TEST(futex_waiters_keep_their_order_and_ignore_a_changed_word)
{
    uint32_t word = 0;
    struct blocked *waiters[3];
    for (int i = 0; i < 3; i++)
        waiters[i] = BLOCK_IN(SYS_futex, (long)&word, FUTEX_WAIT_PRIVATE, 0);
    word = 1;
    interlude();
    for (int i = 0; i < 3; i++) {
        ck_assert_int_eq(futex(&word, FUTEX_WAKE_PRIVATE, 1, 0, NULL, 0), 1);
        ck_assert_int_eq(result_of(waiters[i]), 0);
    }
}

TEST(a_requeued_waiter_waits_on_its_new_word_behind_those_there)
{
    uint32_t *words = shared_page();
    struct blocked *moved = BLOCK_IN(SYS_futex, (long)&words[0], FUTEX_WAIT, 0);
    struct blocked *there = BLOCK_IN(SYS_futex, (long)&words[1], FUTEX_WAIT, 0);
    ck_assert_int_eq(futex(&words[0], FUTEX_REQUEUE, 0, 1, &words[1], 0), 1);
    interlude();
    interlude();
    ck_assert_int_eq(futex(&words[0], FUTEX_WAKE, 1, 0, NULL, 0), 0);
    ck_assert_int_eq(futex(&words[1], FUTEX_WAKE, 1, 0, NULL, 0), 1);
    ck_assert_int_eq(result_of(there), 0);
    ck_assert_int_eq(futex(&words[1], FUTEX_WAKE, 1, 0, NULL, 0), 1);
    ck_assert_int_eq(result_of(moved), 0);
}

TEST(priority_inheritance_waiters_get_their_locks)
{
    uint32_t locks[2] = {(uint32_t)gettid(), (uint32_t)gettid()}, condition = 0;
    struct blocked *direct = BLOCK_IN(SYS_futex, (long)&locks[0], FUTEX_LOCK_PI_PRIVATE);
    struct blocked *released =
        BLOCK_IN(SYS_futex, (long)&condition, FUTEX_WAIT_REQUEUE_PI_PRIVATE, 0, 0, (long)&locks[1]);
    interlude();
    ck_assert_int_eq(futex(&condition, FUTEX_CMP_REQUEUE_PI_PRIVATE, 1, 0, &locks[1], 0), 1);
    interlude();
    ck_assert(!has_returned(direct) && !has_returned(released));
    OK(futex(&locks[0], FUTEX_UNLOCK_PI_PRIVATE, 0, 0, NULL, 0));
    OK(futex(&locks[1], FUTEX_UNLOCK_PI_PRIVATE, 0, 0, NULL, 0));
    ck_assert_int_eq(result_of(direct), 0);
    ck_assert_int_eq(result_of(released), 0);
}

TEST(semaphores_keep_their_sleepers_and_what_is_owed)
{
    int set = OK(semget(IPC_PRIVATE, 2, 0600));
    OK(semctl(set, 0, SETVAL, 3));
    struct baton baton = baton_create();
    pid_t child = child_fork();
    if (!child) {
        CHILD_CHECK(!semop(set, &(struct sembuf){.sem_op = -2, .sem_flg = SEM_UNDO}, 1));
        baton_pass(&baton, 0);
        pause_for_ever();
    }
    baton_take(&baton);
    struct sembuf take_all = {.sem_op = -3};
    struct blocked *sleeper = BLOCK_IN(SYS_semop, set, (long)&take_all, 1);
    interlude();
    ck_assert_int_eq(semctl(set, 0, GETNCNT), 1);
    ck_assert_int_eq(semctl(set, 0, GETPID), child);
    child_end(child);
    ck_assert_int_eq(result_of(sleeper), 0);
    ck_assert_int_eq(semctl(set, 0, GETVAL), 0);
    OK(semctl(set, 0, IPC_RMID));
}
