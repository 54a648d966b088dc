#include "sentry/signal/deliver.h"

#include "sentry/signal/actions.h"
#include "sentry/signal/send.h"
#include "sentry/signal/stop.h"
#include "sentry/signal/thread.h"
#include "sentry/stacks/stop.h"

static struct signal_thread thread_of(struct task *task)
{
    return (struct signal_thread){task->kernel->platform, task->context, &task->caller};
}

/* The errno of the call that has just ended, or 0. */
static long call_error(struct task *task)
{
    if (task->syscall < 0 || task->keep_registers)
        return 0;
    long result = registers_result(context_registers(task->context));
    return result < 0 && result >= -ERESTART_RESTARTBLOCK ? -result : 0;
}

static bool asks_for_restart(long error)
{
    return error == ERESTARTSYS || error == ERESTARTNOINTR || error == ERESTARTNOHAND ||
           error == ERESTART_RESTARTBLOCK;
}

/* Restarts an interrupted call or fails it. `action` is that of the handler about to run, or NULL. */
static void settle_call(struct task *task, const struct signal_action *action)
{
    long error = call_error(task);
    if (!asks_for_restart(error))
        return;
    struct registers *registers = context_registers(task->context);
    if (!action || error == ERESTARTNOINTR || (error == ERESTARTSYS && (action->flags & SA_RESTART))) {
        registers_repeat_syscall(registers, task->syscall);
        task->restarted = error == ERESTART_RESTARTBLOCK;
    } else {
        registers_set_result(registers, -EINTR);
    }
    task->syscall = -1;
}

static void drop_call_mask(struct task *task)
{
    if (!task->signals.has_call_mask)
        return;
    task->signals.has_call_mask = false;
    signal_set_blocked(task, task->signals.blocked_before_call);
}

static void run_handler(struct task *task, const siginfo_t *info)
{
    struct task_signals *signals = &task->signals;
    int number = info->si_signo;
    struct signal_action action = *signal_action(task->process, number);
    if (action.flags & SA_RESETHAND)
        signal_action(task->process, number)->handler = HANDLER_DEFAULT;

    settle_call(task, &action);
    task->syscall = -1;
    task->restarted = false; /* the next call is the handler's, and has a deadline of its own */

    struct signal_thread thread = thread_of(task);
    struct signal_saved saved = {
        .blocked = signals->has_call_mask ? signals->blocked_before_call : signals->blocked,
        .stack = signals->stack,
    };
    if (signal_frame_push(&thread, &action, info, &saved, &signals->last_fault) < 0) {
        if (number == SIGSEGV)
            signal_action(task->process, SIGSEGV)->handler = HANDLER_DEFAULT;
        signal_force_bad_frame(task);
        return;
    }

    signals->has_call_mask = false;
    if (signals->stack.flags & STACK_AUTODISARM)
        signals->stack = (struct signal_stack){.flags = SS_DISABLE};
    uint64_t itself = action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(number);
    signal_set_blocked(task, signals->blocked | action.mask | itself);
}

static void act_on(struct task *task, const siginfo_t *info)
{
    switch (signal_effect(task->process, info->si_signo)) {
    case EFFECT_IGNORE:
        break;
    case EFFECT_HANDLE:
        run_handler(task, info);
        break;
    case EFFECT_STOP:
        signal_begin_stop(task->process, info->si_signo);
        break;
    case EFFECT_KILL:
        stacks_note_fatal_signal(task, info->si_signo);
        process_exit(task->process, info->si_signo);
        break;
    }
}

static void take_signals(struct task *task)
{
    while (task->signals.alerted && !task->dying) {
        siginfo_t info;
        if (task->process->signals.stop_signal)
            signal_park(task);
        else if (signal_take(task, ~task->signals.blocked, &info))
            act_on(task, &info);
        if (task->signals.alerted)
            caller_yield(&task->caller);
    }
}

void signal_deliver(struct task *task)
{
    if (task->dying)
        return;
    long error = call_error(task);
    bool interrupted = error == EINTR || asks_for_restart(error);

    if (interrupted || task->signals.alerted || task->signals.has_call_mask) {
        if (!interrupted)
            drop_call_mask(task);
        take_signals(task);
        if (task->dying)
            return;
        settle_call(task, NULL);
        drop_call_mask(task);
        take_signals(task);
    }
    if (!list_empty(&task->process->signals.resuming.waiters))
        wait_queue_wake(&task->process->signals.resuming, ALL_EVENTS);
}

void signal_return(struct task *task)
{
    struct signal_thread thread = thread_of(task);
    struct signal_saved saved;
    if (signal_frame_pop(&thread, &saved) < 0) {
        signal_force_bad_frame(task);
        return;
    }
    task->keep_registers = true;
    signal_set_blocked(task, saved.blocked);
    /* Linux too ignores a stack that sigaltstack would refuse. */
    (void)signal_set_stack(task, saved.stack);
}
