/* Process groups and sessions. Check makes each test the leader of a group. */
#include "tests/syscalls/support/children.h"

#include <spawn.h>
#include <sys/prctl.h>

static pid_t child_in_new_session(void)
{
    struct baton baton = baton_create();
    pid_t child = child_fork();
    if (!child) {
        baton_pass(&baton, setsid());
        thread_pausing(NULL);
    }
    ck_assert_int_eq(baton_take(&baton), child);
    return child;
}

TEST(a_child_starts_in_its_parents_group_and_session)
{
    pid_t child = child_pausing();
    ck_assert_int_eq(getpgrp(), getpid());
    ck_assert_int_eq(getpgid(0), getpid());
    ck_assert_int_eq(getpgid(child), getpid());
    ck_assert_int_eq(getsid(child), OK(getsid(0)));
    child_end(child);
}

TEST(unknown_processes_and_groups_are_refused)
{
    FAILS(getpgid(UNUSED_PID), ESRCH);
    FAILS(getpgid(-1), ESRCH);
    FAILS(getsid(UNUSED_PID), ESRCH);
    FAILS(setpgid(UNUSED_PID, 0), ESRCH);
    FAILS(setpgid(UNUSED_PID, -1), EINVAL);
    FAILS(setpgid(0, UNUSED_PID), EPERM);
    FAILS(setpgid(getppid(), 0), ESRCH);
}

TEST(a_group_outlives_its_leader_and_ends_with_its_last_member)
{
    pid_t leader = child_pausing(), member = child_pausing(), latecomer = child_pausing();
    FAILS(setpgid(member, leader), EPERM);
    OK(setpgid(leader, 0));
    OK(setpgid(member, leader));
    child_end(leader);
    OK(setpgid(latecomer, leader));
    OK(kill(-leader, SIGTERM));
    ASSERT_KILLED(member, SIGTERM);
    child_await_zombie(latecomer);
    ck_assert_int_eq(getpgid(latecomer), leader);
    ASSERT_KILLED(latecomer, SIGTERM);
    FAILS(kill(-leader, 0), ESRCH);
    FAILS(setpgid(0, leader), EPERM);
}

TEST(setsid_makes_a_group_and_a_session_that_others_cannot_join)
{
    pid_t child = child_in_new_session();
    ck_assert_int_eq(getsid(child), child);
    ck_assert_int_eq(getpgid(child), child);
    FAILS(setpgid(0, child), EPERM);
    FAILS(setpgid(child, getpid()), EPERM);
    child_end(child);
}

TEST(a_session_leader_can_change_neither_group_nor_session)
{
    pid_t child = child_fork();
    if (!child) {
        CHILD_CHECK(setsid() == getpid());
        CHILD_CHECK(setsid() == -1 && errno == EPERM);
        CHILD_CHECK(setpgid(0, 0) == -1 && errno == EPERM);
        _exit(0);
    }
    ASSERT_EXITS(child, 0);
}

TEST(setsid_fails_while_a_group_bears_the_callers_id)
{
    FAILS(setsid(), EPERM);
    pid_t stays = child_pausing();
    OK(setpgid(0, getpgid(getppid())));
    FAILS(setsid(), EPERM);
    child_end(stays);
    ck_assert_int_eq(setsid(), getpid());
}

TEST(a_child_cannot_be_moved_after_exec)
{
    char *arguments[] = {"sleep", "60", NULL};
    pid_t child;
    ck_assert_int_eq(posix_spawn(&child, "/bin/sleep", NULL, NULL, arguments, environ), 0);
    FAILS(setpgid(child, 0), EACCES);
    child_end(child);
}

static void *try_own_thread_id(void *unused)
{
    CHILD_CHECK(getpgid(gettid()) == getpgrp() && getsid(gettid()) == getsid(0));
    return (void *)(long)(setpgid(gettid(), 0) == -1 ? errno : 0);
}

TEST(a_thread_id_can_be_asked_about_but_not_moved)
{
    void *error = NULL;
    pthread_join(thread_start(try_own_thread_id, NULL), &error);
    ck_assert_int_eq((long)error, EINVAL);
}

TEST(a_newly_orphaned_group_with_a_stopped_member_is_hung_up)
{
    struct baton baton = baton_create();
    OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
    signal(SIGHUP, SIG_DFL);
    pid_t child = child_fork();
    if (!child) {
        CHILD_CHECK(setsid() > 0);
        pid_t job = child_pausing();
        CHILD_CHECK(setpgid(job, 0) == 0 && kill(job, SIGSTOP) == 0 && waitpid(job, NULL, WUNTRACED) == job);
        baton_pass(&baton, job);
        _exit(0);
    }
    ASSERT_EXITS(child, 0);
    pid_t job = baton_take(&baton);
    ASSERT_KILLED(job, SIGHUP);
}
