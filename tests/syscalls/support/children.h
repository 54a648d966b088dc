/* Child processes and threads for tests. Check's assertions belong to the test's own process, so a child
 * uses CHILD_CHECK, and its parent asserts how it ended. */
#pragma once

#include "tests/support/test.h"

#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Below the lowest address that a process may map. */
#define UNMAPPED ((void *)8)

/* Above the greatest pid that Linux hands out. */
enum { UNUSED_PID = 0x7ffffff0 };

#define CHILD_CHECK(condition) ((condition) ? (void)0 : child_fail(__FILE__, __LINE__, #condition))
#define ASSERT_EXITS(pid, code) ck_assert_int_eq(child_status(pid), W_EXITCODE(code, 0))
#define ASSERT_KILLED(pid, signal) ck_assert_int_eq(child_status(pid) & ~WCOREFLAG, signal)

_Noreturn void child_fail(const char *file, int line, const char *condition);

/* As fork, but it cannot fail, and the child takes SIGTERM and the like in the default way. */
pid_t child_fork(void);
pid_t child_exiting(int code);
pid_t child_pausing(void);

/* Waits for the end of any kind of child, and gives its wait status. */
int child_status(pid_t child);

/* Waits until the child is a zombie, and leaves it one. */
void child_await_zombie(pid_t child);

/* Kills and reaps it. */
void child_end(pid_t child);

/* clone(2) on a fresh stack. */
pid_t child_clone(int (*function)(void *), int flags, void *argument);

/* clone3(2). The child exits at once with 0. */
long child_clone3(struct clone_args *arguments, size_t size);

pthread_t thread_start(void *(*function)(void *), void *argument);
void *thread_pausing(void *unused);

/* Carries numbers between processes or threads, and so orders their steps. */
struct baton {
    int ends[2];
};

struct baton baton_create(void);
void baton_pass(const struct baton *baton, long value);
long baton_take(const struct baton *baton);
