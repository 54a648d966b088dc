/* Priority-inheritance locks. The word holds the owner's id. While FUTEX_WAITERS is set as well, the guest
 * leaves the word to the sentry. */
#include "sentry/futex/operations.h"

static int owner_in(uint32_t value)
{
    return (int)(value & FUTEX_TID_MASK);
}

/* The thread that thread `tid` waits for, or 0. */
static int blocker_of(const struct futex_table *table, int tid)
{
    LIST_FOR_EACH(waiter, &table->lock_waiters, struct futex_waiter, lock_link)
        if (waiter->task->tid == tid)
            return waiter->owner;
    return 0;
}

static bool would_deadlock(const struct task *task, int owner)
{
    const struct futex_table *table = task->kernel->futexes;
    for (size_t left = table->waiters.count; left && owner && owner != task->tid; left--)
        owner = blocker_of(table, owner);
    return owner == task->tid;
}

/* Takes the lock and returns 0, or marks it as contended and returns its owner. No other task has run since
 * that owner was seen. `dead_owner` is a thread known to have ended, or 0. */
static int take_or_contend(const struct futex *futex, int dead_owner)
{
    struct task *task = futex->task;
    for (;;) {
        uint32_t value;
        TRY(futex_read(futex, &value));
        int owner = owner_in(value);
        const struct futex_waiter *first = futex_first_waiter(futex);
        if (owner == task->tid)
            return -EDEADLK;
        if (first && !first->owner)
            return -EINVAL;

        if (!owner || owner == dead_owner) {
            uint32_t died = owner ? FUTEX_OWNER_DIED : value & FUTEX_OWNER_DIED;
            uint32_t contended = first || died ? FUTEX_WAITERS : 0;
            if (TRY(futex_exchange(futex, value, (uint32_t)task->tid | died | contended)))
                return 0;
        } else if (value & FUTEX_WAITERS) {
            return task_find(task->kernel, owner) ? owner : -ESRCH;
        } else {
            TRY(futex_exchange(futex, value, value | FUTEX_WAITERS));
        }
    }
}

int futex_try_lock(const struct futex *futex)
{
    return TRY(take_or_contend(futex, 0)) ? -EAGAIN : 0;
}

int futex_lock(const struct futex *futex, nanoseconds deadline)
{
    for (int dead_owner = 0;;) {
        struct futex_waiter waiter = {.owner = TRY(take_or_contend(futex, dead_owner))};
        if (!waiter.owner)
            return 0;
        if (would_deadlock(futex->task, waiter.owner))
            return -EDEADLK;
        int result = futex_sleep(futex, &waiter, deadline);
        if (result < 0)
            return result == -ERESTARTSYS ? -ERESTARTNOINTR : result;
        if (waiter.owner == futex->task->tid)
            return 0;
        dead_owner = waiter.owner_died ? waiter.owner : 0;
    }
}

static int pass_lock(const struct futex *futex, struct futex_waiter *heir)
{
    if (!heir->owner)
        return -EINVAL;
    uint32_t value = (uint32_t)heir->task->tid | FUTEX_WAITERS;
    TRY(task_write_now(futex->task, futex->address, &value, sizeof value));
    for (struct futex_waiter *waiter = heir; waiter; waiter = futex_next_waiter(waiter))
        if (waiter->owner)
            waiter->owner = heir->task->tid;
    futex_wake_waiter(heir);
    return 0;
}

int futex_unlock(const struct futex *futex)
{
    struct futex_waiter *waiter;
    for (bool released = false; !released;) {
        uint32_t value;
        TRY(futex_read(futex, &value));
        if (owner_in(value) != futex->task->tid)
            return -EPERM;
        waiter = futex_first_waiter(futex);
        if (waiter)
            return pass_lock(futex, waiter);
        released = TRY(futex_exchange(futex, value, 0));
    }
    /* Whoever began to wait during the exchange must look again. */
    while ((waiter = futex_first_waiter(futex)))
        futex_wake_waiter(waiter);
    return 0;
}

static bool same_futex(const struct futex *one, const struct futex *other)
{
    return one->key.object == other->key.object && one->key.offset == other->key.offset;
}

int futex_wait_then_lock(const struct futex *futex, uint32_t expected, const struct futex *lock,
                         nanoseconds deadline)
{
    if (same_futex(futex, lock))
        return -EINVAL;
    uint64_t *released = &futex->task->caller.progress.steps;
    int result =
        *released ? 0 : futex_wait_as(futex, expected, &(struct futex_waiter){.next_lock = lock}, deadline);
    if (result < 0)
        return result == -ERESTARTSYS ? -ERESTARTNOINTR : result;
    *released = true;
    /* The release has been used up, so a restart would wait for another. */
    result = futex_lock(lock, deadline);
    return result == -ERESTARTNOINTR ? -EAGAIN : result;
}

int futex_release_to_lock(const struct futex *futex, const struct futex *lock, int extra_count)
{
    if (same_futex(futex, lock))
        return -EINVAL;
    int released = 0;
    for (struct futex_waiter *waiter; released <= extra_count && (waiter = futex_first_waiter(futex));
         released++) {
        if (!waiter->next_lock || !same_futex(waiter->next_lock, lock))
            return -EINVAL;
        futex_wake_waiter(waiter);
    }
    return released;
}

void futex_abandon_locks(struct task *task)
{
    LIST_FOR_EACH(waiter, &task->kernel->futexes->lock_waiters, struct futex_waiter, lock_link) {
        if (waiter->owner == task->tid) {
            waiter->owner_died = true;
            futex_wake_waiter(waiter);
        }
    }
}
