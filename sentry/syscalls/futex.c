/* The futex syscalls. */
#include "sentry/futex/operations.h"
#include "sentry/syscalls/syscalls.h"
#include "sentry/time/clocks.h"

/* The arguments of one call. The fourth is a timeout's address or a second count. */
struct futex_call {
    struct task *task;
    int command;
    bool shared, realtime;
    guest_addr address, second_address;
    uint32_t value, third_value;
    uint64_t fourth;
};

static bool takes_timeout(int command)
{
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
           command == FUTEX_LOCK_PI2 || command == FUTEX_WAIT_REQUEUE_PI;
}

static nanoseconds read_deadline(const struct futex_call *call)
{
    if (!call->fourth || !takes_timeout(call->command))
        return NEVER;
    nanoseconds time = TRY(timespec_copy_in(call->task, call->fourth));
    if (call->command == FUTEX_WAIT)
        return task_deadline(call->task, time);
    return call->realtime || call->command == FUTEX_LOCK_PI ? deadline_at(CLOCK_REALTIME, time) : time;
}

static long wait_or_wake(const struct futex_call *call, uint32_t bitset, nanoseconds deadline)
{
    if (!bitset)
        return -EINVAL;
    struct futex futex;
    TRY(futex_find(call->task, call->address, call->shared, &futex));
    if (call->command == FUTEX_WAKE || call->command == FUTEX_WAKE_BITSET)
        return futex_wake(&futex, (int)call->value, bitset);

    int result = futex_wait(&futex, call->value, bitset, deadline);
    return result == -ERESTARTSYS && call->fourth ? -ERESTART_RESTARTBLOCK : result;
}

static long act_on_pair(const struct futex_call *call)
{
    int first_count = (int)call->value;
    int second_count = (int)call->fourth;
    if (call->command != FUTEX_WAKE_OP && (first_count < 0 || second_count < 0))
        return -EINVAL;
    if (call->command == FUTEX_CMP_REQUEUE_PI && first_count != 1)
        return -EINVAL;
    struct futex first;
    struct futex second;
    TRY(futex_find(call->task, call->address, call->shared, &first));
    TRY(futex_find(call->task, call->second_address, call->shared, &second));

    if (call->command == FUTEX_WAKE_OP)
        return futex_wake_op(&first, &second, first_count, second_count, call->third_value);
    EXPECT_SLEEPERS(&second);
    if (call->command != FUTEX_REQUEUE) {
        uint32_t value;
        TRY(futex_read(&first, &value));
        if (value != call->third_value)
            return -EAGAIN;
    }
    if (call->command == FUTEX_CMP_REQUEUE_PI)
        return futex_release_to_lock(&first, &second, second_count);
    return futex_requeue(&first, &second, first_count, second_count);
}

static long act_on_lock(const struct futex_call *call, nanoseconds deadline)
{
    struct futex futex;
    TRY(futex_find(call->task, call->address, call->shared, &futex));
    if (call->command == FUTEX_WAIT_REQUEUE_PI) {
        struct futex lock;
        TRY(futex_find(call->task, call->second_address, call->shared, &lock));
        return futex_wait_then_lock(&futex, call->value, &lock, deadline);
    }
    if (call->command == FUTEX_UNLOCK_PI)
        return futex_unlock(&futex);
    return call->command == FUTEX_TRYLOCK_PI ? futex_try_lock(&futex) : futex_lock(&futex, deadline);
}

long sys_futex(struct task *task, guest_addr address, int operation, unsigned value, guest_addr fourth,
               guest_addr second_address, unsigned third_value)
{
    struct futex_call call = {
        .task = task,
        .command = operation & FUTEX_CMD_MASK,
        .shared = !(operation & FUTEX_PRIVATE_FLAG),
        .realtime = operation & FUTEX_CLOCK_REALTIME,
        .address = address,
        .second_address = second_address,
        .value = value,
        .third_value = third_value,
        .fourth = fourth,
    };
    nanoseconds deadline = TRY(read_deadline(&call));
    if (call.realtime && call.command != FUTEX_WAIT_BITSET && call.command != FUTEX_LOCK_PI2 &&
        call.command != FUTEX_WAIT_REQUEUE_PI)
        return -ENOSYS;

    switch (call.command) {
    case FUTEX_WAIT:
    case FUTEX_WAKE:
        return wait_or_wake(&call, FUTEX_BITSET_MATCH_ANY, deadline);
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAKE_BITSET:
        return wait_or_wake(&call, third_value, deadline);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
    case FUTEX_CMP_REQUEUE_PI:
    case FUTEX_WAKE_OP:
        return act_on_pair(&call);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
    case FUTEX_UNLOCK_PI:
    case FUTEX_WAIT_REQUEUE_PI:
        return act_on_lock(&call, deadline);
    default:
        return -ENOSYS;
    }
}

static int read_watch(struct task *task, guest_addr in, struct futex_watch *watch)
{
    struct futex_waitv entry;
    TRY(copy_in(&task->caller, &entry, in, sizeof entry));
    if ((entry.flags & ~FUTEX_PRIVATE_FLAG) != FUTEX_32 || entry.__reserved || entry.val > UINT32_MAX)
        return -EINVAL;
    watch->expected = (uint32_t)entry.val;
    return futex_find(task, entry.uaddr, !(entry.flags & FUTEX_PRIVATE_FLAG), &watch->futex);
}

long sys_futex_waitv(struct task *task, guest_addr in, unsigned count, int flags, guest_addr timeout,
                     int clock)
{
    if (flags || !in || !count || count > FUTEX_WAITV_MAX)
        return -EINVAL;
    if (timeout && clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC)
        return -EINVAL;
    nanoseconds deadline = timeout ? deadline_at(clock, TRY(timespec_copy_in(task, timeout))) : NEVER;
    struct futex_watch *watches = ledger_alloc(&task->kernel->ledger, count * sizeof *watches);
    int result = watches ? 0 : -ENOMEM;
    for (unsigned i = 0; i < count && !result; i++)
        result = read_watch(task, in + i * sizeof(struct futex_waitv), &watches[i]);
    if (!result)
        result = futex_wait_any(watches, count, deadline);
    ledger_free(&task->kernel->ledger, watches);
    return result;
}

long sys_set_robust_list(struct task *task, guest_addr head, size_t size)
{
    if (size != sizeof(struct robust_list_head))
        return -EINVAL;
    task->robust_list = head;
    return 0;
}

long sys_get_robust_list(struct task *task, int tid, guest_addr head_out, guest_addr size_out)
{
    const struct task *target = tid ? task_find(task->kernel, tid) : task;
    if (!target)
        return -ESRCH;
    if (target->process != task->process && target->process->undumpable)
        return -EPERM;
    uint64_t size = sizeof(struct robust_list_head);
    TRY(copy_out(&task->caller, size_out, &size, sizeof size));
    return copy_out(&task->caller, head_out, &target->robust_list, sizeof target->robust_list);
}
