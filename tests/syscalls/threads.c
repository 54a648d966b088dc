/* Threads: their ids, how they end, and what fork and exec do from one. */
#include "tests/syscalls/support/children.h"

#include <linux/futex.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>

static struct baton baton;
static pthread_t leader;

static void *pass_ids(void *unused)
{
    baton_pass(&baton, getpid());
    baton_pass(&baton, gettid());
    return NULL;
}

static void *spinning(void *unused)
{
    baton_pass(&baton, 0);
    static volatile bool forever = true;
    while (forever)
        continue;
    return NULL;
}

TEST(a_thread_shares_the_pid_and_is_no_child)
{
    baton = baton_create();
    pthread_t thread = thread_start(pass_ids, NULL);
    ck_assert_int_eq(baton_take(&baton), getpid());
    pid_t tid = baton_take(&baton);
    ck_assert_int_ne(tid, getpid());
    FAILS(waitpid(tid, NULL, __WALL), ECHILD);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
}

static void *count_up(void *counter)
{
    static _Thread_local int own;
    pid_t tid = gettid();
    for (int i = 0; i < 500; i++) {
        CHILD_CHECK(gettid() == tid && getppid() > 0 && own++ == i);
        atomic_fetch_add((atomic_int *)counter, 1);
    }
    return NULL;
}

TEST(many_threads_make_calls_at_once_and_keep_their_own_storage)
{
    atomic_int counter = 0;
    pthread_t threads[16];
    for (int i = 0; i < 16; i++)
        threads[i] = thread_start(count_up, &counter);
    for (int i = 0; i < 16; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(counter, 16 * 500);
}

static void *give_back(void *argument)
{
    return argument;
}

TEST(more_threads_than_the_pid_limit_can_run_one_after_another)
{
    for (long i = 0; i < 600; i++) {
        void *result = NULL;
        pthread_join(thread_start(give_back, (void *)i), &result);
        ck_assert_int_eq((long)result, i);
    }
}

static void *outlive_the_leader(void *down)
{
    CHILD_CHECK(pthread_join(leader, NULL) == 0);
    baton_pass(&baton, getpid());
    _exit(baton_take(down));
}

TEST(a_process_lives_on_after_its_leader_exits)
{
    static struct baton down;
    baton = baton_create();
    down = baton_create();
    pid_t child = child_fork();
    if (!child) {
        leader = pthread_self();
        thread_start(outlive_the_leader, &down);
        syscall(SYS_exit, 3);
    }
    ck_assert_int_eq(baton_take(&baton), child);
    ck_assert_int_eq(waitpid(child, NULL, WNOHANG), 0);
    OK(kill(child, 0));
    baton_pass(&down, 7);
    ASSERT_EXITS(child, 7);
}

TEST(exit_of_the_only_thread_ends_the_process)
{
    pid_t child = child_fork();
    if (!child)
        syscall(SYS_exit, 0x1234);
    ASSERT_EXITS(child, 0x34);
}

static void *exit_the_group(void *unused)
{
    baton_take(&baton);
    _exit(9);
}

TEST(exit_group_ends_blocked_and_running_threads)
{
    baton = baton_create();
    pid_t child = child_fork();
    if (!child) {
        thread_start(thread_pausing, NULL);
        thread_start(spinning, NULL);
        pthread_join(thread_start(exit_the_group, NULL), NULL);
        _exit(1);
    }
    ASSERT_EXITS(child, 9);
}

static void *fault(void *unused)
{
    __builtin_trap();
}

TEST(a_fault_in_one_thread_ends_them_all)
{
    pid_t child = child_fork();
    if (!child) {
        thread_start(fault, NULL);
        thread_pausing(NULL);
    }
    ASSERT_KILLED(child, SIGILL);
}

static void *fork_alone(void *unused)
{
    pid_t parent = getpid(), child = child_fork();
    if (!child) {
        CHILD_CHECK(getppid() == parent && gettid() == getpid());
        pthread_join(thread_start(give_back, NULL), NULL);
        /* This ends the process only if no other thread was copied. */
        syscall(SYS_exit, 6);
    }
    return (void *)(long)child;
}

TEST(fork_from_a_thread_copies_that_thread_and_any_thread_may_wait)
{
    void *child = NULL;
    pthread_join(thread_start(fork_alone, NULL), &child);
    ASSERT_EXITS((pid_t)(long)child, 6);
}

static void *fork_repeatedly(void *unused)
{
    for (int i = 0; i < 20; i++)
        CHILD_CHECK(child_status(child_exiting(i)) == W_EXITCODE(i, 0));
    return NULL;
}

TEST(threads_fork_at_the_same_time)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        threads[i] = thread_start(fork_repeatedly, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    FAILS(wait(NULL), ECHILD);
}

static void *exec_a_shell(void *after_the_leader)
{
    if (after_the_leader)
        pthread_join(leader, NULL);
    char script[64];
    snprintf(script, sizeof script, "[ $$ = %d ] && exit 8", getpid());
    execl("/bin/sh", "sh", "-c", script, NULL);
    _exit(1);
}

TEST(exec_from_a_thread_ends_the_others_and_takes_the_pid)
{
    baton = baton_create();
    pid_t child = child_fork();
    if (!child) {
        thread_start(spinning, NULL);
        baton_take(&baton);
        thread_start(exec_a_shell, NULL);
        thread_pausing(NULL);
    }
    ASSERT_EXITS(child, 8);
}

TEST(exec_works_after_the_leader_has_exited)
{
    pid_t child = child_fork();
    if (!child) {
        leader = pthread_self();
        thread_start(exec_a_shell, &leader);
        syscall(SYS_exit, 3);
    }
    ASSERT_EXITS(child, 8);
}

TEST(a_failed_exec_leaves_the_other_threads_running)
{
    baton = baton_create();
    pid_t child = child_fork();
    if (!child) {
        thread_start(exit_the_group, NULL);
        execl("missing", "missing", NULL);
        baton_pass(&baton, 0);
        thread_pausing(NULL);
    }
    ASSERT_EXITS(child, 9);
}

static void *clear_at_exit(void *word)
{
    CHILD_CHECK(syscall(SYS_set_tid_address, word) == gettid());
    syscall(SYS_exit, 0);
    return NULL;
}

TEST(set_tid_address_clears_the_word_and_wakes_a_waiter)
{
    static atomic_int word = 1;
    thread_start(clear_at_exit, UNMAPPED);
    thread_start(clear_at_exit, &word);
    while (word == 1)
        syscall(SYS_futex, &word, FUTEX_WAIT, 1, NULL);
    ck_assert_int_eq(word, 0);
}

static void *rename_self(void *name)
{
    CHILD_CHECK(prctl(PR_GET_NAME, name) == 0 && prctl(PR_SET_NAME, "other") == 0);
    return NULL;
}

TEST(a_thread_inherits_its_name_and_changes_only_its_own)
{
    char name[16];
    OK(prctl(PR_SET_NAME, "a name that is far too long"));
    pthread_join(thread_start(rename_self, name), NULL);
    ck_assert_str_eq(name, "a name that is ");
    OK(prctl(PR_GET_NAME, name));
    ck_assert_str_eq(name, "a name that is ");
    FAILS(prctl(PR_SET_NAME, UNMAPPED), EFAULT);
    FAILS(prctl(PR_GET_NAME, UNMAPPED), EFAULT);
}
