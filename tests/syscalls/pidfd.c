/* Descriptors for processes: opening, polling, signalling and waiting. */
#include "tests/syscalls/support/children.h"

#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>

static int open_pidfd(pid_t pid, unsigned flags)
{
    return syscall(SYS_pidfd_open, pid, flags);
}

static int send_signal(int pidfd, int number, siginfo_t *info, unsigned flags)
{
    return syscall(SYS_pidfd_send_signal, pidfd, number, info, flags);
}

static bool readable(int fd, int timeout)
{
    struct pollfd watch = {.fd = fd, .events = POLLIN};
    return OK(poll(&watch, 1, timeout)) && (watch.revents & POLLIN);
}

static void assert_reaps(int pidfd, pid_t child, int code, int status)
{
    siginfo_t info;
    OK(waitid(P_PIDFD, pidfd, &info, WEXITED));
    ck_assert_int_eq(info.si_pid, child);
    ck_assert_int_eq(info.si_code, code);
    ck_assert_int_eq(info.si_status, status);
}

TEST(bad_arguments_are_refused)
{
    siginfo_t info = {.si_signo = SIGUSR2, .si_code = SI_QUEUE};
    int own = OK(open_pidfd(getpid(), 0)), other = OK(open("/dev/null", O_RDONLY));
    FAILS(open_pidfd(0, 0), EINVAL);
    FAILS(open_pidfd(-1, 0), EINVAL);
    FAILS(open_pidfd(getpid(), 1), EINVAL);
    FAILS(open_pidfd(UNUSED_PID, 0), ESRCH);
    FAILS(send_signal(own, 0, NULL, 0x100), EINVAL);
    FAILS(send_signal(own, 65, NULL, 0), EINVAL);
    FAILS(send_signal(own, SIGUSR1, &info, 0), EINVAL);
    FAILS(send_signal(own, SIGUSR1, UNMAPPED, 0), EFAULT);
    FAILS(send_signal(other, 0, NULL, 0), EBADF);
    FAILS(send_signal(999, 0, NULL, 0), EBADF);
    FAILS(waitid(P_PIDFD, other, &info, WEXITED), EBADF);
    FAILS(waitid(P_PIDFD, -1, &info, WEXITED), EINVAL);
    FAILS(waitid(P_PIDFD, own, &info, WEXITED), ECHILD);
    FAILS(read(own, &info, sizeof info), EINVAL);
}

TEST(a_pidfd_becomes_readable_at_the_end_and_stays_so)
{
    pid_t child = child_pausing();
    int pidfd = OK(open_pidfd(child, 0));
    ck_assert_int_eq(fcntl(pidfd, F_GETFD), FD_CLOEXEC);
    ck_assert(!readable(pidfd, 0));
    OK(send_signal(pidfd, SIGTERM, NULL, 0));
    ck_assert(readable(pidfd, -1));
    ck_assert(readable(OK(open_pidfd(child, 0)), 0));
    assert_reaps(pidfd, child, CLD_KILLED, SIGTERM);
    ck_assert(readable(pidfd, 0));
    FAILS(send_signal(pidfd, 0, NULL, 0), ESRCH);
}

TEST(a_nonblocking_pidfd_does_not_wait)
{
    siginfo_t info;
    pid_t child = child_pausing();
    int pidfd = OK(open_pidfd(child, O_NONBLOCK));
    FAILS(waitid(P_PIDFD, pidfd, &info, WEXITED), EAGAIN);
    ck_assert_int_eq(waitid(P_PIDFD, pidfd, &info, WEXITED | WNOHANG), 0);
    child_end(child);
}

TEST(a_signal_carries_its_value_but_cannot_pose_as_the_kernels)
{
    sigset_t set;
    siginfo_t sent = {.si_signo = SIGUSR1, .si_code = SI_QUEUE}, got;
    sent.si_value.sival_int = 42;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    OK(sigprocmask(SIG_BLOCK, &set, NULL));
    OK(send_signal(OK(open_pidfd(getpid(), 0)), SIGUSR1, &sent, 0));
    ck_assert_int_eq(sigwaitinfo(&set, &got), SIGUSR1);
    ck_assert(got.si_code == SI_QUEUE && got.si_value.sival_int == 42);
    pid_t child = child_pausing();
    sent.si_code = SI_KERNEL;
    FAILS(send_signal(OK(open_pidfd(child, 0)), SIGUSR1, &sent, 0), EPERM);
    child_end(child);
}

TEST(clone_gives_the_pidfd_to_the_parent_alone)
{
    int pidfd = -1, next = OK(dup(STDERR_FILENO));
    OK(close(next));
    long child = syscall(SYS_clone, CLONE_PIDFD | SIGCHLD, NULL, &pidfd, NULL, NULL);
    if (child == 0)
        _exit(fcntl(next, F_GETFD) == -1 ? 4 : 1);
    ck_assert_int_eq(pidfd, next);
    ck_assert_int_eq(fcntl(pidfd, F_GETFD), FD_CLOEXEC);
    assert_reaps(pidfd, child, CLD_EXITED, 4);
}

TEST(clone3_gives_a_pidfd_or_leaves_nothing_behind)
{
    int pidfd = -1, next = OK(dup(STDERR_FILENO));
    OK(close(next));
    struct clone_args arguments = {
        .flags = CLONE_PIDFD, .pidfd = (uintptr_t)UNMAPPED, .exit_signal = SIGCHLD};
    FAILS(child_clone3(&arguments, sizeof arguments), EFAULT);
    FAILS(wait(NULL), ECHILD);
    arguments.pidfd = (uintptr_t)&pidfd;
    pid_t child = OK(child_clone3(&arguments, sizeof arguments));
    ck_assert_int_eq(pidfd, next);
    assert_reaps(pidfd, child, CLD_EXITED, 0);
}

TEST(a_proc_folder_takes_signals_but_no_waits)
{
    pid_t child = OK(fork());
    if (!child)
        _exit(pause());
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", child);
    int folder = OK(open(path, O_RDONLY));
    FAILS(send_signal(OK(open(path, O_PATH)), 0, NULL, 0), EBADF);
    FAILS(send_signal(OK(openat(folder, "task", O_RDONLY)), 0, NULL, 0), EBADF);
    OK(send_signal(folder, SIGKILL, NULL, 0));
    siginfo_t info;
    FAILS(waitid(P_PIDFD, folder, &info, WEXITED), EBADF);
    assert_reaps(OK(open_pidfd(child, 0)), child, CLD_KILLED, SIGKILL);
    FAILS(send_signal(folder, 0, NULL, 0), ESRCH);
}
