/* The table of tasks that sleep on futexes. A waiter lives on its task's fiber, so nothing here allocates.
 *
 * The sentry has one thread, so a task that reads a word with task_read_now and queues itself before it next
 * yields cannot miss a wake-up. */
#pragma once

#include "sentry/futex.h"

#include <linux/futex.h>

/* An address in a struct memory, or an offset in the object behind a shared mapping. */
struct futex_key {
    const void *object;
    uint64_t offset;
};

/* A futex as one task names it. */
struct futex {
    struct task *task;
    guest_addr address;
    bool shared;
    struct futex_key key;
};

struct futex_waiter {
    struct tree_node node; /* unlinked once it has been woken */
    struct futex_key key;
    struct task *task;
    uint32_t bitset;
    unsigned watch;                /* which of futex_waitv's */
    const struct futex *next_lock; /* the lock that FUTEX_WAIT_REQUEUE_PI goes on to take */

    /* For a priority-inheritance lock. */
    int owner; /* the thread that it waits for; 0 in a plain waiter */
    bool owner_died;
    struct list lock_link;
};

struct futex_table {
    struct tree waiters; /* by a hash of the key, the oldest first */
    struct list lock_waiters;
};

/* -EINVAL for a misaligned address, -EFAULT for a bad one. */
int futex_find(struct task *task, guest_addr address, bool shared, struct futex *futex);

int futex_read(const struct futex *futex, uint32_t *value);

/* Sends wake-ups of this futex to the sentry for the rest of the scope. It comes before reading a word whose
 * value decides whether anyone will sleep there. */
#define EXPECT_SLEEPERS(queue)    \
    CLEANUP(futex_stop_expecting) \
    const struct futex *expected_ __attribute__((unused)) = futex_expect_sleepers(queue)
const struct futex *futex_expect_sleepers(const struct futex *futex);
void futex_stop_expecting(const struct futex **futex);

/* 1 if the word held `expected` and now holds `desired`, 0 if it has changed, or an error. Other tasks may
 * run. */
int futex_exchange(const struct futex *futex, uint32_t expected, uint32_t desired);

/* The oldest waiter, and the one behind a waiter. NULL at the end. */
struct futex_waiter *futex_first_waiter(const struct futex *futex);
struct futex_waiter *futex_next_waiter(const struct futex_waiter *waiter);

/* Queues the waiter and sleeps. 0 once woken, or the error of caller_block. */
int futex_sleep(const struct futex *futex, struct futex_waiter *waiter, nanoseconds deadline);

/* For a task that waits on several futexes at once. futex_withdraw accepts a waiter that has been woken. */
void futex_enlist(const struct futex *futex, struct futex_waiter *waiter);
void futex_withdraw(struct futex_waiter *waiter);

void futex_wake_waiter(struct futex_waiter *waiter);
void futex_move_waiter(struct futex_waiter *waiter, const struct futex *to);

/* For a restored call: points `futex` at the word that a requeue had moved it to, if any. False if that
 * cannot be found, for which a spurious wake-up makes amends. */
bool futex_follow_requeue(struct futex *futex, unsigned watch);
