/* The futex operations. Those that wake return how many tasks they woke or moved. */
#pragma once

#include "sentry/futex/table.h"

int futex_wait(const struct futex *futex, uint32_t expected, uint32_t bitset, nanoseconds deadline);
/* Sleeps in `waiter`, if the word holds `expected`. */
int futex_wait_as(const struct futex *futex, uint32_t expected, struct futex_waiter *waiter,
                  nanoseconds deadline);

struct futex_watch {
    struct futex futex;
    uint32_t expected;
    struct futex_waiter waiter;
};

/* Gives the index of one that was woken. `count` is at least 1. */
int futex_wait_any(struct futex_watch *watches, unsigned count, nanoseconds deadline);

int futex_wake(const struct futex *futex, int count, uint32_t bitset);
int futex_requeue(const struct futex *from, const struct futex *to, int wake_count, int move_count);

/* Changes `second` as `encoded` says, wakes `first`, and wakes `second` if its old value passes the test. */
int futex_wake_op(const struct futex *first, const struct futex *second, int first_count, int second_count,
                  uint32_t encoded);

/* Priority-inheritance locks. Guest threads have no real-time priorities, so waiters take turns. */
int futex_lock(const struct futex *futex, nanoseconds deadline);
int futex_try_lock(const struct futex *futex);
int futex_unlock(const struct futex *futex);

/* A condition variable over such a lock: a waiter that is released goes on to take the lock. */
int futex_wait_then_lock(const struct futex *futex, uint32_t expected, const struct futex *lock,
                         nanoseconds deadline);
int futex_release_to_lock(const struct futex *futex, const struct futex *lock, int extra_count);

/* Lets those who wait for the task's locks take them over. */
void futex_abandon_locks(struct task *task);
