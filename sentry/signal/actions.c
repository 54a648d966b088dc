#include "sentry/signal/actions.h"

#include "sentry/signal/queue.h"
#include "sentry/time/timers.h"

#define IGNORED_BY_DEFAULT \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

#define ACTION_EXPOSE_TAG_BITS 0x800U

/* Other flags are cleared, which is how a program learns that they are not supported. */
#define KNOWN_ACTION_FLAGS                                                                            \
    (SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER | SA_RESETHAND | \
     ACTION_HAS_RESTORER | ACTION_EXPOSE_TAG_BITS)

enum signal_effect signal_effect(const struct process *process, int number)
{
    guest_addr handler = signal_action(process, number)->handler;
    if (handler != HANDLER_DEFAULT)
        return handler == HANDLER_IGNORE ? EFFECT_IGNORE : EFFECT_HANDLE;
    if (SIGNAL_BIT(number) & IGNORED_BY_DEFAULT)
        return EFFECT_IGNORE;
    return SIGNAL_BIT(number) & STOP_SIGNALS ? EFFECT_STOP : EFFECT_KILL;
}

void signal_discard(struct process *process, uint64_t set)
{
    signal_queue_discard(process->kernel, &process->signals.queue, set);
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling)
        signal_queue_discard(process->kernel, &task->signals.queue, set);
}

void signal_set_action(struct process *process, int number, struct signal_action action)
{
    bool was_ignored = signal_effect(process, number) == EFFECT_IGNORE;
    action.flags &= KNOWN_ACTION_FLAGS;
    action.mask &= ~UNBLOCKABLE_SIGNALS;
    *signal_action(process, number) = action;

    if (signal_effect(process, number) == EFFECT_IGNORE)
        signal_discard(process, SIGNAL_BIT(number));
    else if (was_ignored)
        process_timers_signal_heeded(process, number);
}

static uint64_t handlers_between(const struct process *process, guest_addr lowest, guest_addr highest)
{
    uint64_t set = 0;
    for (int number = 1; process->signals.actions && number <= SIGNAL_COUNT; number++) {
        guest_addr handler = signal_action(process, number)->handler;
        if (handler >= lowest && handler <= highest)
            set |= SIGNAL_BIT(number);
    }
    return set;
}

uint64_t signal_ignored_set(const struct process *process)
{
    return handlers_between(process, HANDLER_IGNORE, HANDLER_IGNORE);
}

uint64_t signal_caught_set(const struct process *process)
{
    return handlers_between(process, HANDLER_IGNORE + 1, UINT64_MAX);
}

static struct signal_actions *copy_actions(struct kernel *kernel, const struct signal_actions *original)
{
    struct signal_actions *actions = ledger_alloc(&kernel->ledger, sizeof *actions);
    if (!actions)
        return NULL;
    if (original)
        *actions = *original;
    actions->users = 1;
    return actions;
}

static void put_actions(struct kernel *kernel, struct signal_actions *actions)
{
    if (actions && --actions->users == 0)
        ledger_free(&kernel->ledger, actions);
}

int signal_process_init(struct process *process, struct process *parent, bool share)
{
    process->signals = (struct process_signals){0};
    if (parent && share) {
        process->signals.actions = parent->signals.actions;
        process->signals.actions->users++;
        return 0;
    }
    process->signals.actions = copy_actions(process->kernel, parent ? parent->signals.actions : NULL);
    return process->signals.actions ? 0 : -ENOMEM;
}

void signal_process_release(struct process *process)
{
    signal_queue_discard(process->kernel, &process->signals.queue, UINT64_MAX);
    put_actions(process->kernel, TAKE(process->signals.actions));
    wait_queue_wake(&process->signals.resuming, ALL_EVENTS);
}

int signal_reset_handlers(struct task *task)
{
    struct process_signals *signals = &task->process->signals;
    if (signals->actions->users > 1) {
        struct signal_actions *own = copy_actions(task->kernel, signals->actions);
        if (!own)
            return -ENOMEM;
        put_actions(task->kernel, signals->actions);
        signals->actions = own;
    }
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        struct signal_action *action = signal_action(task->process, number);
        bool ignored = action->handler == HANDLER_IGNORE;
        *action = (struct signal_action){.handler = ignored ? HANDLER_IGNORE : HANDLER_DEFAULT};
    }
    task->signals.stack.base = task->signals.stack.size = 0;
    return 0;
}
