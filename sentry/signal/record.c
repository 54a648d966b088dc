#include "sentry/signal/record.h"

#include "sentry/signal/actions.h"
#include "sentry/time/posix.h"

#include <limits.h>

/* ---- Handlers ---- */

static const struct field action_fields[] = {
    FIELD_ANY(struct signal_action, handler),
    FIELD_ANY(struct signal_action, flags),
    FIELD_ANY(struct signal_action, restorer),
    FIELD_ANY(struct signal_action, mask),
};

static void save_actions(struct saver *saver, void *object)
{
    const struct signal_actions *actions = object;
    for (int number = 1; number <= SIGNAL_COUNT; number++)
        save_fields(saver, &actions->of[number], action_fields);
}

static void *restore_actions(struct restorer *restorer)
{
    struct signal_actions *actions = restore_alloc(restorer, sizeof *actions);
    for (int number = 1; number <= SIGNAL_COUNT; number++)
        restore_fields(restorer, &actions->of[number], action_fields);
    restore_require(restorer, actions->of[SIGKILL].handler == HANDLER_DEFAULT &&
                                  actions->of[SIGSTOP].handler == HANDLER_DEFAULT);
    return actions;
}

static void require_user(struct restorer *restorer, void *object)
{
    const struct signal_actions *actions = object;
    restore_require(restorer, actions->users);
}

const struct object_kind signal_actions_kind = {
    .tag = "sact", .save = save_actions, .restore = restore_actions, .finish = require_user};

/* ---- Queues ---- */

static void save_queue(struct saver *saver, const struct signal_queue *queue)
{
    save_number(saver, queue->pending);
    save_number(saver, queue->entries.count);
    TREE_FOR_EACH(entry, &queue->entries, struct queued_signal, node) {
        save_number(saver, entry->taken ? CONTAINER_OF(entry, struct posix_timer, signal)->node.key + 1 : 0);
        if (!entry->taken)
            save_bytes(saver, &entry->info, sizeof entry->info);
    }
}

static struct queued_signal *restore_entry(struct restorer *restorer, struct process *process)
{
    uint64_t of_timer = restore_number(restorer, (uint64_t)INT_MAX + 1);
    if (of_timer) {
        struct posix_timer *timer = posix_timer_find(process, (int)(of_timer - 1));
        restore_require(restorer, timer);
        return &timer->signal;
    }
    siginfo_t info;
    restore_exactly(restorer, &info, sizeof info);
    struct queued_signal *entry = restore_alloc(restorer, sizeof *entry);
    entry->info = info;
    process->kernel->signals.queued++;
    return entry;
}

static void restore_queue(struct restorer *restorer, struct process *process, struct signal_queue *queue)
{
    queue->pending = restore_number(restorer, UINT64_MAX);
    for (size_t left = restore_count(restorer, SIZE_MAX); left; left--) {
        struct queued_signal *entry = restore_entry(restorer, process);
        restore_require(restorer, !entry->queue && signal_valid(entry->info.si_signo));
        signal_queue_link(queue, entry);
    }
}

/* ---- Processes and tasks ---- */

void save_process_signals(struct saver *saver, struct process *process)
{
    save_reference(saver, &signal_actions_kind, process->signals.actions);
    save_number(saver, (unsigned)process->signals.stop_signal);
    save_queue(saver, &process->signals.queue);
}

void restore_process_signals(struct restorer *restorer, struct process *process)
{
    process->signals.actions = restore_reference(restorer, &signal_actions_kind);
    process->signals.actions->users++;
    process->signals.stop_signal = (int)restore_number(restorer, SIGNAL_COUNT);
    restore_queue(restorer, process, &process->signals.queue);
}

static const struct field task_fields[] = {
    FIELD_ANY(struct task_signals, blocked),
    FIELD_ANY(struct task_signals, alerted),
    FIELD_ANY(struct task_signals, parked),
    FIELD_ANY(struct task_signals, has_call_mask),
    FIELD_ANY(struct task_signals, blocked_before_call),
    FIELD_ANY(struct task_signals, stack.base),
    FIELD_ANY(struct task_signals, stack.flags),
    FIELD_ANY(struct task_signals, stack.size),
    FIELD_ANY(struct task_signals, last_fault.error_code),
    FIELD_ANY(struct task_signals, last_fault.trap_number),
    FIELD_ANY(struct task_signals, last_fault.address),
};

void save_task_signals(struct saver *saver, struct task *task)
{
    save_fields(saver, &task->signals, task_fields);
    save_queue(saver, &task->signals.queue);
}

void restore_task_signals(struct restorer *restorer, struct task *task)
{
    struct task_signals *signals = &task->signals;
    restore_fields(restorer, signals, task_fields);
    restore_require(restorer,
                    !(signals->blocked & UNBLOCKABLE_SIGNALS) &&
                        (!signals->parked || (signals->alerted && task->process->signals.stop_signal)));
    restore_queue(restorer, task->process, &signals->queue);
}
