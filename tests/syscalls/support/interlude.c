#include "tests/syscalls/support/interlude.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

struct blocked {
    long call[7], result;
    pthread_t thread;
    atomic_int tid;
    atomic_bool returned;
};

bool interludes_happen(void)
{
    return getenv("INTERLUDES");
}

/* Two FIFOs. The first gets the word, and the second is opened when the interlude is over. */
void interlude(void)
{
    if (!interludes_happen())
        return;
    int ready = OK(open("/tmp/ready", O_WRONLY));
    put_text(ready, "interlude");
    OK(close(ready));
    OK(close(OK(open("/tmp/go", O_RDONLY))));
}

static void *make_call(void *argument)
{
    struct blocked *blocked = argument;
    const long *call = blocked->call;
    blocked->tid = gettid();
    long result = syscall(call[0], call[1], call[2], call[3], call[4], call[5], call[6]);
    blocked->result = result == -1 ? -errno : result;
    blocked->returned = true;
    return NULL;
}

struct blocked *block_in(const long call[7])
{
    struct blocked *blocked = calloc(1, sizeof *blocked);
    ck_assert_ptr_nonnull(blocked);
    memcpy(blocked->call, call, sizeof blocked->call);
    blocked->thread = thread_start(make_call, blocked);
    while (!blocked->tid)
        sched_yield();
    await_sleep(blocked->tid);
    return blocked;
}

pthread_t blocked_thread(const struct blocked *blocked)
{
    return blocked->thread;
}

bool has_returned(const struct blocked *blocked)
{
    return blocked->returned;
}

long result_of(struct blocked *blocked)
{
    ck_assert_int_eq(pthread_join(blocked->thread, NULL), 0);
    long result = blocked->result;
    free(blocked);
    return result;
}
