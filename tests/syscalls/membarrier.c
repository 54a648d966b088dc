/* Memory barriers on other threads. */
#include "tests/syscalls/support/signalling.h"

#include <linux/membarrier.h>
#include <stdatomic.h>

static atomic_bool started, finished;

static long barrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0);
}

static void *spin(void *unused)
{
    for (started = true; !finished;)
        ;
    return NULL;
}

TEST(a_private_barrier_needs_a_registration_which_a_fork_keeps)
{
    ck_assert(OK(barrier(MEMBARRIER_CMD_QUERY)) & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    FAILS(barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED), EPERM);
    FAILS(barrier(3), EINVAL);
    OK(barrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED));
    pid_t child = OK(fork());
    if (!child)
        _exit(barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0);
    ck_assert_int_eq(await_child(child), 0);
}

TEST(a_barrier_reaches_a_thread_that_makes_no_calls)
{
    OK(barrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED));
    pthread_t thread = start_thread(spin, NULL);
    while (!started)
        usleep(200);
    OK(barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
    OK(barrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED));
    finished = true;
    join_thread(thread);
}
