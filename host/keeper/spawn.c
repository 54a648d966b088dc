#include "base/scope.h"
#include "host/keeper/call.h"
#include "host/text/programs.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { STACK_BYTES = 16 * 1024 };

/* Both children borrow the caller's memory, so they can leave an error here. */
struct spawn {
    const char *program;
    char *arguments[4];
    int fds[KEEPER_END_FD - KEEPER_CLIENT_FD];
    int error;
};

static int arrange_descriptors(const struct spawn *spawn)
{
    int moved[COUNT_OF(spawn->fds)];
    for (size_t i = 0; i < COUNT_OF(moved); i++)
        moved[i] = TRY(fcntl(spawn->fds[i], F_DUPFD, KEEPER_END_FD));
    int null = TRY(open("/dev/null", O_RDWR));
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        TRY(dup2(null, fd));
    for (size_t i = 0; i < COUNT_OF(moved); i++)
        TRY(dup2(moved[i], KEEPER_CLIENT_FD + (int)i));
    closefrom(KEEPER_END_FD);
    return 0;
}

static int run_keeper(void *argument)
{
    struct spawn *spawn = argument;
    if (setsid() >= 0 && !arrange_descriptors(spawn) && !chdir("/"))
        execve(spawn->program, spawn->arguments, environ);
    spawn->error = -errno;
    return 1;
}

static int run_parent(void *argument)
{
    struct spawn *spawn = argument;
    _Alignas(16) char stack[STACK_BYTES];
    pid_t keeper = clone(run_keeper, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, spawn);
    if (keeper < 0)
        spawn->error = -errno;
    else if (spawn->error)
        waitpid(keeper, NULL, __WALL);
    return 0;
}

/* The short-lived parent has no exit signal, so the caller's own handler and waits never meet it. */
static int start_orphan(struct spawn *spawn)
{
    _Alignas(16) char stack[2 * STACK_BYTES];
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t parent = (pid_t)host_result(clone(run_parent, stack + sizeof stack, CLONE_VM | CLONE_VFORK, spawn));
    if (parent > 0)
        waitpid(parent, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return parent < 0 ? parent : spawn->error;
}

int keeper_spawn(const struct place *place, bool is_new, struct problem *problem)
{
    struct path program = own_program(KEEPER_PROGRAM);
    if (!program.text[0])
        return FAILURE(problem, -ENOEXEC, "cannot find " KEEPER_PROGRAM " beside this program");
    int pair[2];
    TRY(place_explain(place, (int)host_result(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)),
                      "wake", problem));
    AUTO_FD ours = pair[0];
    AUTO_FD theirs = pair[1];
    struct spawn spawn = {.program = program.text,
                          .arguments = {KEEPER_PROGRAM, (char *)place->name, is_new ? KEEPER_NEW : NULL},
                          .fds = {theirs, place->folder, place->turn}};
    TRY(place_explain(place, start_orphan(&spawn), "start the keeper of", problem));
    return take_fd(&ours);
}
