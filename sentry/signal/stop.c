#include "sentry/signal/stop.h"

#include "sentry/signal/thread.h"

void signal_begin_stop(struct process *process, int number)
{
    /* No shell is left to continue an orphaned group, so the terminal's signals do not stop it. */
    if (number != SIGSTOP && process_group_orphaned(process->kernel, process->group))
        return;
    process->signals.stop_signal = number;
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling)
        signal_alert(task);
}

void signal_report_if_stopped(struct process *process)
{
    if (!process->signals.stop_signal || process->stopped || process->exiting || list_empty(&process->tasks))
        return;
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling)
        if (!task->signals.parked)
            return;
    process_report_stop(process, process->signals.stop_signal);
}

void signal_park(struct task *task)
{
    task->signals.parked = true;
    signal_report_if_stopped(task->process);
    while (task->signals.parked && !task->dying)
        task_rest(task, REST_BETWEEN_CALLS, NEVER);
    task->signals.parked = false;
}

void signal_continue(struct process *process)
{
    if (!process->signals.stop_signal)
        return;
    process->signals.stop_signal = 0;
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling) {
        if (task->signals.parked) {
            task->signals.parked = false;
            caller_wake(&task->caller);
        }
    }
    if (process->stopped)
        process_report_stop(process, 0);
}
