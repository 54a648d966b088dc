#include "sentry/signal/thread.h"

#include "sentry/signal/queue.h"
#include "sentry/signal/stop.h"
#include "sentry/time/timers.h"

bool signal_pending(const struct task *task)
{
    return task->signals.alerted;
}

void signal_alert(struct task *task)
{
    task->signals.alerted = true;
    task_interrupt(task);
}

void signal_review(struct task *task)
{
    task->signals.alerted =
        (signal_pending_set(task) & ~task->signals.blocked) || task->process->signals.stop_signal;
}

bool signal_wanted(const struct task *task, uint64_t set)
{
    return !task->dying && !task->signals.parked && (set & (~task->signals.blocked | task->signals.awaited));
}

struct task *signal_choose_task(struct process *process, int number)
{
    struct task *busy = NULL;
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling) {
        if (!signal_wanted(task, SIGNAL_BIT(number)))
            continue;
        if (!task->signals.alerted)
            return task;
        busy = busy ? busy : task;
    }
    return busy;
}

/* Finds other takers for the shared signals in `set`, which `task` may have been chosen for. */
static void hand_over(struct task *task, uint64_t set)
{
    struct process *process = task->process;
    for (set &= process->signals.queue.pending; set; set &= set - 1) {
        struct task *other = signal_choose_task(process, signal_lowest(set));
        if (other && other != task)
            signal_alert(other);
    }
}

void signal_set_blocked(struct task *task, uint64_t blocked)
{
    uint64_t before = task->signals.blocked;
    task->signals.blocked = blocked & ~UNBLOCKABLE_SIGNALS;
    hand_over(task, task->signals.blocked & ~before);
    if (task->signals.alerted || (before & ~blocked))
        signal_review(task);
}

int signal_set_call_mask(struct task *task, guest_addr mask, size_t size)
{
    if (!mask || task->signals.has_call_mask) /* a restored call has it already */
        return 0;
    uint64_t blocked;
    if (size != sizeof blocked)
        return -EINVAL;
    TRY(copy_in(&task->caller, &blocked, mask, sizeof blocked));
    task->signals.blocked_before_call = task->signals.blocked;
    task->signals.has_call_mask = true;
    signal_set_blocked(task, blocked);
    return 0;
}

int signal_take(struct task *task, uint64_t set, siginfo_t *info)
{
    int number = signal_queue_take(task->kernel, &task->signals.queue, set, info);
    if (!number) {
        number = signal_queue_take(task->kernel, &task->process->signals.queue, set, info);
        if (number == SIGALRM)
            process_timers_alarm_taken(task->process);
    }
    if (task->signals.alerted)
        signal_review(task);
    return number;
}

int signal_await(struct task *task, uint64_t set, siginfo_t *info, nanoseconds deadline)
{
    set &= ~UNBLOCKABLE_SIGNALS;
    int number = signal_take(task, set, info);
    if (number || !deadline)
        return number ? number : -EAGAIN;

    task->signals.awaited = set;
    int result = 0;
    while (!result)
        result = caller_block(&task->caller, deadline);
    task->signals.awaited = 0;

    number = signal_take(task, set, info);
    hand_over(task, set & task->signals.blocked);
    if (number)
        return number;
    return result == -ETIMEDOUT ? -EAGAIN : -EINTR;
}

struct signal_stack signal_get_stack(struct task *task)
{
    struct signal_stack stack = task->signals.stack;
    bool in_use = signal_stack_in_use(&stack, context_registers(task->context));
    stack.flags &= STACK_AUTODISARM;
    if (!stack.size)
        stack.flags |= SS_DISABLE;
    else if (in_use)
        stack.flags |= SS_ONSTACK;
    return stack;
}

int signal_set_stack(struct task *task, struct signal_stack stack)
{
    struct signal_stack *current = &task->signals.stack;
    if (signal_stack_in_use(current, context_registers(task->context)))
        return -EPERM;
    uint32_t mode = stack.flags & ~STACK_AUTODISARM;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE)
        return -EINVAL;

    stack.padding = 0;
    if (mode == SS_DISABLE)
        stack.base = stack.size = 0;
    else if (stack.size < SIGNAL_STACK_MIN && memcmp(&stack, current, sizeof stack) != 0)
        return -ENOMEM;
    *current = stack;
    return 0;
}

void signal_task_init(struct task *task, const struct task *creator, bool keep_stack)
{
    /* Alerted, because its process may be stopping. */
    task->signals = (struct task_signals){.alerted = true, .stack.flags = SS_DISABLE};
    if (!creator)
        return;
    task->signals.blocked = creator->signals.blocked;
    if (keep_stack)
        task->signals.stack = creator->signals.stack;
}

void signal_task_release(struct task *task)
{
    signal_queue_discard(task->kernel, &task->signals.queue, UINT64_MAX);
    hand_over(task, UINT64_MAX);
    signal_report_if_stopped(task->process);
}
