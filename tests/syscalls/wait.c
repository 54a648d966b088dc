/* wait4 and waitid: which child they pick, what they say about it, and who inherits orphans. */
#include "tests/syscalls/support/children.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

static void assert_waitid(pid_t child, int options, int code, int status)
{
    siginfo_t info;
    memset(&info, 0xff, sizeof info);
    ck_assert_int_eq(waitid(P_PID, child, &info, options), 0);
    ck_assert_int_eq(info.si_signo, SIGCHLD);
    ck_assert_int_eq(info.si_errno, 0);
    ck_assert_int_eq(info.si_code, code);
    ck_assert_int_eq(info.si_pid, child);
    ck_assert_int_eq(info.si_uid, getuid());
    ck_assert_int_eq(info.si_status, status);
}

TEST(bad_arguments_come_before_the_lack_of_children)
{
    siginfo_t info;
    FAILS(waitpid(-1, NULL, WEXITED), EINVAL);
    FAILS(waitpid(-1, NULL, WNOWAIT), EINVAL);
    FAILS(waitpid(INT_MIN, NULL, 0), ESRCH);
    FAILS(waitid(P_ALL, 0, &info, WNOHANG), EINVAL);
    FAILS(waitid(P_ALL, 0, &info, WEXITED | 0x100), EINVAL);
    FAILS(waitid((idtype_t)9, 0, &info, WEXITED), EINVAL);
    FAILS(waitid(P_PID, 0, &info, WEXITED), EINVAL);
    FAILS(waitid(P_PGID, -1, &info, WEXITED), EINVAL);
    FAILS(waitid(P_ALL, 0, &info, WEXITED), ECHILD);
    FAILS(waitpid(-1, NULL, WNOHANG), ECHILD);
    FAILS(waitpid(getpid(), NULL, 0), ECHILD);
    FAILS(waitpid(getppid(), NULL, 0), ECHILD);
}

TEST(wnohang_reports_nothing_for_a_running_child)
{
    pid_t child = child_pausing();
    int status = 77;
    ck_assert_int_eq(waitpid(child, &status, WNOHANG), 0);
    ck_assert_int_eq(status, 77);
    siginfo_t info;
    memset(&info, 0xff, sizeof info);
    ck_assert_int_eq(waitid(P_ALL, 0, &info, WEXITED | WNOHANG), 0);
    ck_assert(info.si_pid == 0 && info.si_signo == 0);
    child_end(child);
}

TEST(wnowait_leaves_the_zombie_to_be_reaped_once)
{
    pid_t child = child_exiting(200);
    assert_waitid(child, WEXITED | WNOWAIT, CLD_EXITED, 200);
    OK(kill(child, SIGKILL));
    assert_waitid(child, WEXITED, CLD_EXITED, 200);
    FAILS(waitpid(child, NULL, 0), ECHILD);
    FAILS(kill(child, 0), ESRCH);
}

TEST(zombies_are_reaped_oldest_child_first)
{
    pid_t children[3];
    for (int i = 0; i < 3; i++)
        child_await_zombie(children[i] = child_exiting(i));
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(wait(NULL), children[i]);
}

TEST(a_group_selects_its_own_members)
{
    pid_t outside = child_pausing(), inside = child_exiting(0), second = child_exiting(0);
    OK(setpgid(outside, 0));
    OK(kill(outside, SIGTERM));
    child_await_zombie(outside);
    child_await_zombie(inside);
    siginfo_t info;
    ck_assert_int_eq(waitpid(0, NULL, 0), inside);
    OK(waitid(P_PGID, 0, &info, WEXITED));
    ck_assert_int_eq(info.si_pid, second);
    FAILS(waitpid(0, NULL, 0), ECHILD);
    OK(waitid(P_PGID, outside, &info, WEXITED | WNOWAIT));
    ck_assert(info.si_pid == outside && info.si_code == CLD_KILLED && info.si_status == SIGTERM);
    ck_assert_int_eq(waitpid(-outside, NULL, 0), outside);
}

TEST(a_stop_and_a_continue_are_each_reported_once)
{
    pid_t child = child_pausing();
    int status = 0;
    OK(kill(child, SIGSTOP));
    assert_waitid(child, WSTOPPED | WNOWAIT, CLD_STOPPED, SIGSTOP);
    ck_assert_int_eq(waitpid(child, &status, WNOHANG | WCONTINUED), 0);
    ck_assert_int_eq(waitpid(child, &status, WUNTRACED), child);
    ck_assert_int_eq(status, W_STOPCODE(SIGSTOP));
    ck_assert_int_eq(waitpid(child, &status, WUNTRACED | WNOHANG), 0);
    OK(kill(child, SIGCONT));
    assert_waitid(child, WCONTINUED | WNOWAIT, CLD_CONTINUED, SIGCONT);
    ck_assert_int_eq(waitpid(child, &status, WCONTINUED), child);
    ck_assert(WIFCONTINUED(status));
    ck_assert_int_eq(waitpid(child, &status, WCONTINUED | WNOHANG), 0);
    OK(kill(child, SIGSTOP));
    assert_waitid(child, WSTOPPED, CLD_STOPPED, SIGSTOP);
    OK(kill(child, SIGKILL));
    assert_waitid(child, WEXITED, CLD_KILLED, SIGKILL);
}

TEST(a_zombie_is_no_child_to_a_wait_for_stops)
{
    siginfo_t info;
    pid_t child = child_exiting(0);
    child_await_zombie(child);
    FAILS(waitid(P_PID, child, &info, WSTOPPED | WCONTINUED), ECHILD);
    ASSERT_EXITS(child, 0);
}

TEST(a_bad_pointer_gives_efault_after_the_child_is_reaped)
{
    siginfo_t info;
    FAILS(wait4(child_exiting(0), UNMAPPED, 0, NULL), EFAULT);
    FAILS(wait4(child_exiting(0), NULL, 0, UNMAPPED), EFAULT);
    FAILS(syscall(SYS_waitid, P_PID, child_exiting(0), UNMAPPED, WEXITED, NULL), EFAULT);
    FAILS(syscall(SYS_waitid, P_PID, child_exiting(0), &info, WEXITED, UNMAPPED), EFAULT);
    OK(syscall(SYS_waitid, P_PID, child_exiting(0), NULL, WEXITED, NULL));
    int *read_only = OK(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    FAILS(wait4(child_exiting(1), read_only, 0, NULL), EFAULT);
    ck_assert_int_eq(*read_only, 0);
    FAILS(wait(NULL), ECHILD);
}

enum { WORK_MS = 60, WORK_KIB = 32 * 1024 };

static pid_t working_child(void)
{
    pid_t child = child_fork();
    if (child)
        return child;
    volatile char *memory = malloc(WORK_KIB * 1024L);
    for (long i = 0; i < WORK_KIB; i++)
        memory[i * 1024] = 1;
    while (clock() < WORK_MS * 1000L)
        for (int i = 0; i < 1000000; i++)
            memory[0] = 2;
    _exit(0);
}

/* Linux counts in ticks and batches, so half of the work is all that is sure to show. */
static void assert_worked(const struct rusage *usage)
{
    struct timeval total;
    timeradd(&usage->ru_utime, &usage->ru_stime, &total);
    ck_assert_int_ge(total.tv_sec * 1000 + total.tv_usec / 1000, WORK_MS / 2);
    ck_assert_int_ge(usage->ru_maxrss, WORK_KIB / 2);
    ck_assert_int_gt(usage->ru_minflt, 0);
}

TEST(usage_joins_the_parents_total_only_when_the_child_is_reaped)
{
    struct rusage usage;
    siginfo_t info;
    pid_t child = working_child();
    OK(syscall(SYS_waitid, P_PID, child, &info, WEXITED | WNOWAIT, &usage));
    assert_worked(&usage);
    OK(getrusage(RUSAGE_CHILDREN, &usage));
    ck_assert(!timerisset(&usage.ru_utime) && !timerisset(&usage.ru_stime) && !usage.ru_maxrss);
    ASSERT_EXITS(child, 0);
    OK(getrusage(RUSAGE_CHILDREN, &usage));
    assert_worked(&usage);
}

TEST(usage_includes_the_children_that_the_child_reaped)
{
    struct rusage usage;
    pid_t child = child_fork();
    if (!child)
        _exit(child_status(working_child()));
    ck_assert_int_eq(wait4(child, NULL, 0, &usage), child);
    assert_worked(&usage);
}

TEST(ignoring_sigchld_leaves_no_zombies)
{
    signal(SIGCHLD, SIG_IGN);
    child_exiting(0);
    FAILS(wait(NULL), ECHILD);
    OK(sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT}, NULL));
    FAILS(waitpid(child_exiting(0), NULL, 0), ECHILD);
}

static void do_nothing(int number)
{
}

TEST(a_handler_interrupts_a_wait)
{
    pid_t child = child_pausing();
    OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL));
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL));
    pid_t result = waitpid(child, NULL, 0);
    int error = errno;
    signal(SIGALRM, SIG_IGN);
    ck_assert(result == -1 && error == EINTR);
    child_end(child);
}

/* Leaves an orphan, which passes up its new parent's pid when the baton comes down, and exits with 5. */
static pid_t make_orphan(const struct baton *up, const struct baton *down)
{
    pid_t child = child_fork();
    if (!child) {
        pid_t orphan = child_fork();
        if (!orphan)
            baton_take(down);
        baton_pass(up, orphan ? orphan : getppid());
        _exit(orphan ? 0 : 5);
    }
    CHILD_CHECK(child_status(child) == 0);
    return baton_take(up);
}

TEST(an_orphan_passes_over_its_grandparent)
{
    struct baton up = baton_create(), down = baton_create();
    pid_t orphan = make_orphan(&up, &down);
    FAILS(waitpid(orphan, NULL, 0), ECHILD);
    baton_pass(&down, 0);
    pid_t adopter = baton_take(&up);
    ck_assert(adopter > 0 && adopter != getpid());
}

TEST(a_subreaper_adopts_orphans_from_any_depth)
{
    struct baton up = baton_create(), down = baton_create();
    int flag = -1;
    OK(prctl(PR_SET_CHILD_SUBREAPER, 7));
    OK(prctl(PR_GET_CHILD_SUBREAPER, &flag));
    ck_assert_int_eq(flag, 1);
    FAILS(prctl(PR_GET_CHILD_SUBREAPER, UNMAPPED), EFAULT);
    pid_t child = child_fork();
    if (!child) {
        CHILD_CHECK(prctl(PR_GET_CHILD_SUBREAPER, &flag) == 0 && flag == 0);
        make_orphan(&up, &down);
        _exit(waitpid(-1, NULL, WNOHANG) == -1 ? 0 : 1);
    }
    ASSERT_EXITS(child, 0);
    baton_pass(&down, 0);
    ck_assert_int_eq(baton_take(&up), getpid());
    OK(wait(&flag));
    ck_assert_int_eq(flag, W_EXITCODE(5, 0));
}

TEST(a_subreaper_inherits_zombies)
{
    OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
    pid_t child = child_fork();
    if (!child) {
        child_await_zombie(child_exiting(6));
        _exit(0);
    }
    ASSERT_EXITS(child, 0);
    int status = 0;
    ck_assert_int_gt(waitpid(-1, &status, WNOHANG), 0);
    ck_assert_int_eq(status, W_EXITCODE(6, 0));
}

TEST(the_parent_death_signal_arrives_when_the_parent_ends)
{
    struct baton baton = baton_create();
    OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
    pid_t child = child_fork();
    if (!child) {
        if (!child_fork()) {
            CHILD_CHECK(prctl(PR_SET_PDEATHSIG, SIGUSR1) == 0);
            baton_pass(&baton, getpid());
        }
        thread_pausing(NULL);
    }
    pid_t grandchild = baton_take(&baton);
    child_end(child);
    ASSERT_KILLED(grandchild, SIGUSR1);
}

TEST(the_parent_death_signal_is_checked_and_not_inherited)
{
    int number = -1;
    FAILS(prctl(PR_SET_PDEATHSIG, 65), EINVAL);
    FAILS(prctl(PR_GET_PDEATHSIG, UNMAPPED), EFAULT);
    OK(prctl(PR_SET_PDEATHSIG, SIGHUP));
    OK(prctl(PR_GET_PDEATHSIG, &number));
    ck_assert_int_eq(number, SIGHUP);
    pid_t child = child_fork();
    if (!child)
        _exit(prctl(PR_GET_PDEATHSIG, &number) || number);
    ASSERT_EXITS(child, 0);
}
