#include "host/broker/launch.h"

#include "base/scope.h"
#include "host/text/programs.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define SENTRY_NAME "glovebox-sentry"
#define NAMESPACES (CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS)

/* What the child needs. It borrows our memory until it execs, so it can leave an error here. */
struct launch {
    int program;
    int channels[CHANNEL_COUNT];
    int error;
};

/* Leaves /dev/null as the standard streams, the channels after them, and nothing else that survives exec. */
static int arrange_descriptors(const struct launch *launch)
{
    int moved[CHANNEL_COUNT];
    int program = TRY(fcntl(launch->program, F_DUPFD_CLOEXEC, CHANNEL_END));
    for (int i = 0; i < CHANNEL_COUNT; i++)
        moved[i] = TRY(fcntl(launch->channels[i], F_DUPFD_CLOEXEC, CHANNEL_END));
    int null = TRY(open("/dev/null", O_RDWR));
    for (int fd = 0; fd < CHANNEL_FIRST; fd++)
        TRY(dup2(null, fd));
    for (int i = 0; i < CHANNEL_COUNT; i++)
        TRY(dup2(moved[i], CHANNEL_FIRST + i));
    if (program != CHANNEL_END)
        TRY(dup3(program, CHANNEL_END, O_CLOEXEC));
    closefrom(CHANNEL_END + 1);
    return CHANNEL_END;
}

static int run_sentry(void *argument)
{
    struct launch *launch = argument;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    /* An unlimited stack would make the host lay memory out from the bottom, where guests live. */
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) == 0) {
        stack.rlim_cur = MIN(stack.rlim_max, 8 * MIB);
        setrlimit(RLIMIT_STACK, &stack);
    }
    int program = arrange_descriptors(launch);
    if (program >= 0 && chdir("/") == 0)
        syscall(SYS_execveat, program, "", (char *[]){SENTRY_NAME, NULL}, (char *[]){NULL}, AT_EMPTY_PATH);
    launch->error = -errno;
    return 1;
}

/* Tries the strongest isolation first. Root needs no user namespace, and drops its ids instead. */
static int start_child(struct launch *launch, struct launched_sentry *sentry)
{
    _Alignas(16) char stack[32 * KIB];
    const int choices[] = {geteuid() ? CLONE_NEWUSER | NAMESPACES : NAMESPACES, 0};
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    int result = -1;
    for (size_t i = 0; i < COUNT_OF(choices) && result < 0; i++) {
        int flags = choices[i] | CLONE_VM | CLONE_VFORK | CLONE_PIDFD | SIGCHLD;
        result = (int)host_result(clone(run_sentry, stack + sizeof stack, flags, launch, &sentry->pidfd));
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    sentry->pid = TRY(result);
    return launch->error;
}

/* A sentry that has been taken over can make a process that nobody traces, but none can leave its process
 * group. The host kernel signals that group when the pipe closes, even if this process was killed. */
static int tie(struct launched_sentry *sentry)
{
    TRY(host_result(pipe2(sentry->tether, O_CLOEXEC)));
    for (size_t end = 0; end < COUNT_OF(sentry->tether); end++) {
        int fd = sentry->tether[end];
        if (fcntl(fd, F_SETOWN, -sentry->pid) || fcntl(fd, F_SETSIG, SIGKILL) || fcntl(fd, F_SETFL, O_ASYNC))
            return -errno;
    }
    return 0;
}

static int make_channels(struct launch *launch, struct launched_sentry *sentry)
{
    for (int i = 0; i < CHANNEL_COUNT; i++) {
        int pair[2];
        TRY(host_result(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)));
        sentry->channels[i] = pair[0];
        launch->channels[i] = pair[1];
    }
    int processes = sentry->channels[CHANNEL_PROCESSES - CHANNEL_FIRST];
    return (int)host_result(setsockopt(processes, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)));
}

static void close_channels(int channels[CHANNEL_COUNT])
{
    for (int i = 0; i < CHANNEL_COUNT; i++)
        if (channels[i] >= 0)
            close(take_fd(&channels[i]));
}

int sentry_launch(struct launched_sentry *sentry, const char **problem)
{
    *sentry = (struct launched_sentry){.pidfd = -1, .tether = {-1, -1}};
    memset(sentry->channels, -1, sizeof sentry->channels);
    *problem = "cannot find " SENTRY_NAME " beside this program";
    AUTO_FD program = TRY((int)host_result(open(own_program(SENTRY_NAME).text, O_PATH | O_CLOEXEC)));

    struct launch launch = {.program = program};
    memset(launch.channels, -1, sizeof launch.channels);
    *problem = "cannot start " SENTRY_NAME;
    let_go_of_core();
    int error = make_channels(&launch, sentry);
    if (!error)
        error = start_child(&launch, sentry);
    if (!error)
        error = tie(sentry);
    close_channels(launch.channels);
    if (error)
        sentry_finish(sentry);
    return error;
}

void sentry_kill(struct launched_sentry *sentry)
{
    if (sentry->pidfd < 0)
        return;
    syscall(SYS_pidfd_send_signal, sentry->pidfd, SIGKILL, NULL, 0);
    for (size_t end = 0; end < COUNT_OF(sentry->tether); end++)
        if (sentry->tether[end] >= 0)
            close(take_fd(&sentry->tether[end]));
}

int sentry_finish(struct launched_sentry *sentry)
{
    int status = 0;
    sentry_kill(sentry);
    if (sentry->pidfd >= 0) {
        TEMP_FAILURE_RETRY(waitpid(sentry->pid, &status, 0));
        close(take_fd(&sentry->pidfd));
    }
    close_channels(sentry->channels);
    return status;
}

void sentry_explain_end(int wait_status, struct problem *problem)
{
    if (WIFSIGNALED(wait_status))
        problem_with_status(problem, STATUS_FAILED, "the sentry died: %s", strsignal(WTERMSIG(wait_status)));
    else if (WEXITSTATUS(wait_status) == LOADER_FAILED)
        problem_with_status(problem, STATUS_FAILED,
                            "the sentry cannot load its libraries; install the Debian package libunwind8");
    else
        problem_with_status(problem, STATUS_FAILED, "the sentry ended early, with status %d",
                            WEXITSTATUS(wait_status));
}
