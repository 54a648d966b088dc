/* Controlling terminals, and the signals that they send. */
#include "tests/syscalls/support/terminals.h"

#include <stdio.h>
#include <sys/stat.h>

static sigset_t block(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return set;
}

/* As fork. The child leads a session whose terminal is the pty, and does not hold the master. */
static pid_t fork_leader(struct pty pty)
{
    pid_t child = child_fork();
    if (!child)
        CHILD_CHECK(!close(pty.master) && setsid() > 0 && !ioctl(pty.slave, TIOCSCTTY, 0));
    return child;
}

/* As fork, in a leader. The child has a group of its own. */
static pid_t fork_job(void)
{
    pid_t job = fork();
    CHILD_CHECK(job >= 0 && !setpgid(job, job));
    return job;
}

static bool stops_on(pid_t job, int number)
{
    int status;
    return waitpid(job, &status, WUNTRACED) == job && status == W_STOPCODE(number) && !kill(job, SIGKILL);
}

TEST(a_leader_acquires_a_terminal_by_opening_it_and_can_give_it_up)
{
    struct pty pty = pty_open();
    FAILS(tcgetpgrp(pty.slave), ENOTTY);
    ck_assert_int_eq(tcgetpgrp(pty.master), 0);
    pid_t child = child_fork();
    if (!child) {
        CHILD_CHECK(ioctl(pty.slave, TIOCSCTTY, 0) < 0 && errno == EPERM);
        CHILD_CHECK(setsid() > 0 && open(pty.name, O_RDWR | O_NOCTTY) >= 0 && open(pty.name, O_WRONLY) >= 0);
        CHILD_CHECK(open("/dev/tty", O_RDWR) < 0 && errno == ENXIO);
        CHILD_CHECK(open(pty.name, O_RDWR) >= 0 && tcgetsid(pty.slave) == getpid());
        CHILD_CHECK(write(open("/dev/tty", O_RDWR), "mine", 4) == 4);
        CHILD_CHECK(tcsetpgrp(pty.slave, UNUSED_PID) < 0 && errno == ESRCH);
        CHILD_CHECK(tcsetpgrp(pty.slave, getppid()) < 0 && errno == EPERM);
        sigset_t hang_up = block(SIGHUP);
        CHILD_CHECK(!ioctl(pty.slave, TIOCNOTTY) && sigwaitinfo(&hang_up, NULL) == SIGHUP);
        _exit(tcgetpgrp(pty.slave) >= 0);
    }
    ASSERT_EXITS(child, 0);
    await_text(pty.master, "mine");
}

TEST(keys_and_resizing_signal_the_foreground_group)
{
    const int numbers[] = {SIGINT, SIGQUIT, SIGTSTP, SIGWINCH};
    struct pty pty = pty_open();
    for (int i = 0; i < 4; i++) {
        struct baton ready = baton_create();
        pid_t leader = fork_leader(pty);
        if (!leader) {
            sigset_t set = block(numbers[i]);
            siginfo_t info;
            baton_pass(&ready, 0);
            _exit(sigwaitinfo(&set, &info) < 0 || info.si_code != SI_KERNEL);
        }
        baton_take(&ready);
        if (numbers[i] == SIGWINCH)
            OK(ioctl(pty.master, TIOCSWINSZ, &(struct winsize){.ws_row = 1}));
        else
            OK(write(pty.master, &"\003\034\032"[i], 1));
        ASSERT_EXITS(leader, 0);
    }
}

TEST(a_background_job_stops_when_it_uses_the_terminal)
{
    struct pty pty = pty_open();
    CHANGE_MODES(pty.slave, c_lflag, TOSTOP, 0);
    pid_t leader = fork_leader(pty);
    if (!leader) {
        (void)signal(SIGTTIN, SIG_DFL);
        (void)signal(SIGTTOU, SIG_DFL);
        for (int use = 0; use < 3; use++) {
            pid_t job = fork_job();
            if (!job)
                _exit(use == 0   ? (int)read(pty.slave, &job, 1)
                      : use == 1 ? (int)write(pty.slave, "x", 1)
                                 : tcsetpgrp(pty.slave, getpid()));
            CHILD_CHECK(stops_on(job, use ? SIGTTOU : SIGTTIN));
        }
        /* The leader's own group is orphaned. */
        pid_t job = fork_job();
        if (!job)
            _exit(pause());
        CHILD_CHECK(!tcsetpgrp(pty.slave, job));
        CHILD_CHECK(read(pty.slave, &(char){0}, 1) < 0 && errno == EIO);
        CHILD_CHECK(write(pty.slave, "x", 1) < 0 && errno == EIO);
        block(SIGTTOU);
        _exit(write(pty.slave, "x", 1) != 1);
    }
    ASSERT_EXITS(leader, 0);
}

TEST(a_hang_up_reaches_the_leader_and_then_the_foreground_group)
{
    for (int close_master = 0; close_master < 2; close_master++) {
        struct pty pty = pty_open();
        struct baton news = baton_create();
        pid_t leader = fork_leader(pty);
        if (!leader) {
            sigset_t set = block(SIGHUP);
            pid_t job = fork_job();
            if (!job) {
                baton_pass(&news, sigwaitinfo(&set, NULL));
                _exit(0);
            }
            CHILD_CHECK(!tcsetpgrp(pty.slave, job) && !sigprocmask(SIG_UNBLOCK, &set, NULL));
            baton_pass(&news, job);
            _exit(pause());
        }
        long job = baton_take(&news);
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/stat", leader);
        char expected[64];
        struct stat status;
        OK(fstat(pty.slave, &status));
        snprintf(expected, sizeof expected, " %d %d %lu %ld ", leader, leader, status.st_rdev, job);
        ck_assert_ptr_nonnull(strstr(contents_of(path, NULL), expected));

        OK(close_master ? close(pty.master) : kill(leader, SIGKILL));
        ASSERT_KILLED(leader, close_master ? SIGHUP : SIGKILL);
        ck_assert_int_eq(baton_take(&news), SIGHUP);
    }
}
