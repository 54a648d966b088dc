#include "tests/syscalls/support/children.h"

#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>

enum { STACK_BYTES = 256 * 1024, CHECK_FAILED = 99 };

void child_fail(const char *file, int line, const char *condition)
{
    dprintf(STDERR_FILENO, "%s:%d: in a child, %s is false (errno %d)\n", file, line, condition, errno);
    _exit(CHECK_FAILED);
}

pid_t child_fork(void)
{
    /* Check's handlers for these would pass the signal on to the test's whole group. */
    signal(SIGTERM, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    pid_t child = fork();
    CHILD_CHECK(child >= 0);
    return child;
}

pid_t child_exiting(int code)
{
    pid_t child = child_fork();
    if (!child)
        _exit(code);
    return child;
}

pid_t child_pausing(void)
{
    pid_t child = child_fork();
    if (!child)
        thread_pausing(NULL);
    return child;
}

int child_status(pid_t child)
{
    int status = 0;
    return waitpid(child, &status, __WALL) == child ? status : -errno;
}

void child_await_zombie(pid_t child)
{
    siginfo_t info;
    CHILD_CHECK(waitid(P_PID, child, &info, WEXITED | WNOWAIT | __WALL) == 0);
}

void child_end(pid_t child)
{
    CHILD_CHECK(child > 0 && kill(child, SIGKILL) == 0 && child_status(child) == SIGKILL);
}

pid_t child_clone(int (*function)(void *), int flags, void *argument)
{
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHILD_CHECK(stack != MAP_FAILED);
    return clone(function, stack + STACK_BYTES, flags, argument);
}

long child_clone3(struct clone_args *arguments, size_t size)
{
    long child = syscall(SYS_clone3, arguments, size);
    if (child == 0)
        _exit(0);
    return child;
}

pthread_t thread_start(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    CHILD_CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

void *thread_pausing(void *unused)
{
    for (;;)
        pause();
}

struct baton baton_create(void)
{
    struct baton baton;
    CHILD_CHECK(pipe(baton.ends) == 0);
    return baton;
}

void baton_pass(const struct baton *baton, long value)
{
    CHILD_CHECK(write(baton->ends[1], &value, sizeof value) == sizeof value);
}

long baton_take(const struct baton *baton)
{
    long value = 0;
    CHILD_CHECK(TEMP_FAILURE_RETRY(read(baton->ends[0], &value, sizeof value)) == sizeof value);
    return value;
}
