/* Process 1. On Linux it may belong to another user, so no test sends it a real signal. */
#include "tests/support/test.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(init_can_be_asked_about)
{
    ck_assert(kill(1, 0) == 0 || errno == EPERM);
    ck_assert_int_eq(sched_getscheduler(1), SCHED_OTHER);
    cpu_set_t cores;
    OK(sched_getaffinity(1, sizeof cores, &cores));
    ck_assert_int_gt(CPU_COUNT(&cores), 0);
    OK(getpgid(1));
    OK(getsid(1));
}

TEST(init_is_nobodys_child)
{
    FAILS(waitpid(1, NULL, WNOHANG), ECHILD);
    FAILS(setpgid(1, 1), ESRCH);
    char status[4096] = {0};
    OK(read(OK(open("/proc/1/status", O_RDONLY)), status, sizeof status - 1));
    ck_assert_ptr_nonnull(strstr(status, "\nPid:\t1\nPPid:\t0\n"));
}
