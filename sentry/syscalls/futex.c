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
           command == FUTEX_LOCK_PI2;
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
    struct futex first;
    struct futex second;
    TRY(futex_find(call->task, call->address, call->shared, &first));
    TRY(futex_find(call->task, call->second_address, call->shared, &second));

    if (call->command == FUTEX_WAKE_OP)
        return futex_wake_op(&first, &second, first_count, second_count, call->third_value);
    EXPECT_SLEEPERS(&second);
    if (call->command == FUTEX_CMP_REQUEUE) {
        uint32_t value;
        TRY(futex_read(&first, &value));
        if (value != call->third_value)
            return -EAGAIN;
    }
    return futex_requeue(&first, &second, first_count, second_count);
}

static long act_on_lock(const struct futex_call *call, nanoseconds deadline)
{
    struct futex futex;
    TRY(futex_find(call->task, call->address, call->shared, &futex));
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
    if (call.command == FUTEX_WAIT_REQUEUE_PI || call.command == FUTEX_CMP_REQUEUE_PI)
        return syscall_unsupported(task, -ENOSYS);
    nanoseconds deadline = TRY(read_deadline(&call));
    if (call.realtime && call.command != FUTEX_WAIT_BITSET && call.command != FUTEX_LOCK_PI2)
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
    case FUTEX_WAKE_OP:
        return act_on_pair(&call);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
    case FUTEX_UNLOCK_PI:
        return act_on_lock(&call, deadline);
    default:
        return -ENOSYS;
    }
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
