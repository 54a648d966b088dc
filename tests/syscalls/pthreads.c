/* The C library's threads and locks, which rest on futexes and signals. */
#include "tests/syscalls/support/signalling.h"

#include <linux/futex.h>
#include <semaphore.h>

enum { THREADS = 4, ROUNDS = 300 };

static const int protocols[] = {PTHREAD_PRIO_NONE, PTHREAD_PRIO_INHERIT};

static struct shared {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    sem_t ready;
    int count;
} * shared;

static void set_up(int protocol, int robustness, int sharing)
{
    shared = shared_page();
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setpshared(&attributes, sharing);
    ck_assert_int_eq(pthread_mutex_init(&shared->mutex, &attributes), 0);
    pthread_cond_init(&shared->changed, NULL);
    OK(sem_init(&shared->ready, sharing == PTHREAD_PROCESS_SHARED, 0));
}

static void run_threads(void *(*run)(void *))
{
    pthread_t threads[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(run, (void *)i);
    for (int i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    ck_assert_int_eq(shared->count, THREADS * ROUNDS);
}

static void *count_under_lock(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        pthread_mutex_lock(&shared->mutex);
        int seen = shared->count;
        if (i % 8 == 0)
            usleep(1);
        shared->count = seen + 1;
        pthread_mutex_unlock(&shared->mutex);
    }
    return NULL;
}

TEST(mutexes_exclude_while_signals_interrupt)
{
    start_ticking(record, SA_RESTART);
    for (int i = 0; i < 2; i++) {
        set_up(protocols[i], PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
        run_threads(count_under_lock);
    }
    stop_ticking();
}

static void *count_in_turn(void *turn)
{
    pthread_mutex_lock(&shared->mutex);
    for (int i = 0; i < ROUNDS; i++) {
        while (shared->count % THREADS != (intptr_t)turn)
            pthread_cond_wait(&shared->changed, &shared->mutex);
        shared->count++;
        pthread_cond_broadcast(&shared->changed);
    }
    pthread_mutex_unlock(&shared->mutex);
    return NULL;
}

TEST(condition_variables_lose_no_wake_up)
{
    set_up(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
    run_threads(count_in_turn);
    struct timespec soon = time_after(CLOCK_REALTIME, 1000000);
    pthread_mutex_lock(&shared->mutex);
    ck_assert_int_eq(pthread_cond_timedwait(&shared->changed, &shared->mutex, &soon), ETIMEDOUT);
}

static void *hold_until_contended(void *unused)
{
    pthread_mutex_lock(&shared->mutex);
    sem_post(&shared->ready);
    while (!(__atomic_load_n(&shared->mutex.__data.__lock, __ATOMIC_SEQ_CST) & FUTEX_WAITERS))
        usleep(200);
    return NULL;
}

static void inherit_from_the_dead(void)
{
    OK(sem_wait(&shared->ready));
    ck_assert_int_eq(pthread_mutex_lock(&shared->mutex), EOWNERDEAD);
    ck_assert_int_eq(pthread_mutex_consistent(&shared->mutex), 0);
    ck_assert_int_eq(pthread_mutex_unlock(&shared->mutex), 0);
}

static void die_holding_lock(void)
{
    hold_until_contended(NULL);
    kill(getpid(), SIGKILL);
}

TEST(a_robust_mutex_outlives_its_thread_or_process)
{
    for (int i = 0; i < 2; i++) {
        set_up(protocols[i], PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_SHARED);
        pthread_t thread = start_thread(hold_until_contended, NULL);
        inherit_from_the_dead();
        join_thread(thread);
        pid_t child = start_child(die_holding_lock);
        inherit_from_the_dead();
        ck_assert_int_eq(await_child(child), SIGKILL);
    }
}

static void note_clean_up(void *unused)
{
    shared->count++;
}

static void *wait_to_be_cancelled(void *spinning)
{
    pthread_cleanup_push(note_clean_up, NULL);
    if (spinning) // NOLINTNEXTLINE(cert-pos47-c): it is what is being tested
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    sem_post(&shared->ready);
    if (spinning)
        spin_for_ever();
    pause_for_ever();
    pthread_cleanup_pop(0);
    return NULL;
}

TEST(cancelling_unwinds_a_sleeping_or_a_running_thread)
{
    set_up(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
    for (intptr_t spinning = 0; spinning < 2; spinning++) {
        pthread_t thread = start_thread(wait_to_be_cancelled, (void *)spinning);
        OK(sem_wait(&shared->ready));
        ck_assert_int_eq(pthread_cancel(thread), 0);
        ck_assert_int_eq(join_thread(thread), (intptr_t)PTHREAD_CANCELED);
    }
    ck_assert_int_eq(shared->count, 2);
}

static void *outlive(void *first)
{
    pthread_join(*(pthread_t *)first, NULL);
    kill(getpid(), SIGUSR1);
    while (!caught.count)
        usleep(200);
    _exit(caught.thread == gettid() ? 7 : 1);
}

static void end_first_thread(void)
{
    static pthread_t first;
    first = pthread_self();
    handle(SIGUSR1, record, 0);
    start_thread(outlive, &first);
    pthread_exit(NULL);
}

TEST(a_process_takes_signals_after_its_first_thread_has_ended)
{
    ck_assert_int_eq(await_child(start_child(end_first_thread)), W_EXITCODE(7, 0));
}
