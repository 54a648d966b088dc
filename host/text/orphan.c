#include "host/text/orphan.h"

#include "base/scope.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

enum { STACK_BYTES = 16 * 1024, FIRST_FD = STDERR_FILENO + 1 };

/* Both children borrow the caller's memory, so they can leave an error here. */
struct spawn {
    const char *program;
    const char *const *arguments;
    const int *fds;
    int fd_count, error;
};

static int arrange_descriptors(const struct spawn *spawn)
{
    int moved[ORPHAN_MAX_FDS], count = spawn->fd_count, end = FIRST_FD + count;
    for (int i = 0; i < count; i++)
        moved[i] = TRY(fcntl(spawn->fds[i], F_DUPFD, end));
    int null = TRY(open("/dev/null", O_RDWR));
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        TRY(dup2(null, fd));
    for (int i = 0; i < count; i++)
        TRY(dup2(moved[i], FIRST_FD + i));
    closefrom(end);
    return 0;
}

static int run_orphan(void *argument)
{
    struct spawn *spawn = argument;
    if (setsid() >= 0 && !arrange_descriptors(spawn) && !chdir("/"))
        execve(spawn->program, (char *const *)spawn->arguments, environ);
    spawn->error = -errno;
    return 1;
}

static int run_parent(void *argument)
{
    struct spawn *spawn = argument;
    _Alignas(16) char stack[STACK_BYTES];
    pid_t orphan = clone(run_orphan, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, spawn);
    if (orphan < 0)
        spawn->error = -errno;
    else if (spawn->error)
        waitpid(orphan, NULL, __WALL);
    return 0;
}

/* The short-lived parent has no exit signal. */
int orphan_start(const char *program, const char *const *arguments, const int *fds, size_t fd_count)
{
    if (fd_count > ORPHAN_MAX_FDS)
        return -EINVAL;
    struct spawn spawn = {program, arguments, fds, (int)fd_count, 0};
    _Alignas(16) char stack[2 * STACK_BYTES];
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t parent =
        (pid_t)host_result(clone(run_parent, stack + sizeof stack, CLONE_VM | CLONE_VFORK, &spawn));
    if (parent > 0)
        waitpid(parent, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return parent < 0 ? parent : spawn.error;
}
