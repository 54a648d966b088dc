/* The end of a task, and of its process when it is the last. */
#include "sentry/budget.h"
#include "sentry/futex.h"
#include "sentry/ipc/semaphores.h"
#include "sentry/jobs/job.h"
#include "sentry/signal/signal.h"
#include "sentry/tasks/groups.h"
#include "sentry/tasks/jobs.h"
#include "sentry/tasks/lifetime.h"
#include "sentry/tasks/pidfd.h"
#include "sentry/tasks/scheduler.h"
#include "sentry/time/timers.h"

#include <sys/wait.h>

static void task_kill(struct task *task)
{
    if (task->dying)
        return;
    task->dying = true;
    task_interrupt(task);
}

void task_kill_siblings(struct task *task)
{
    LIST_FOR_EACH(sibling, &task->process->tasks, struct task, sibling)
        if (sibling != task)
            task_kill(sibling);
}

void process_exit(struct process *process, int wait_status)
{
    if (process->exiting)
        return;
    process->exiting = true;
    process->wait_status = wait_status;
    process->stopped = process->unreported_continue = false;
    process->unreported_stop = 0;
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling)
        task_kill(task);
}

void process_report_stop(struct process *process, int signal)
{
    process->stopped = signal != 0;
    process->unreported_stop = signal;
    process->unreported_continue = !signal;
    signal_notify_parent(process, signal ? CLD_STOPPED : CLD_CONTINUED, signal ? signal : SIGCONT);
    if (process->parent)
        wait_queue_wake(&process->parent->child_changed, ALL_EVENTS);
}

void task_release_vfork_parent(struct task *task)
{
    struct task *parent = task_find(task->kernel, task->vfork_parent);
    task->vfork_parent = 0;
    if (!parent)
        return;
    parent->vfork_waiting = false;
    scheduler_wake(parent);
}

/* Leaves the zombie for its parent to wait for, unless nobody will. */
static void announce_death(struct process *process)
{
    int status = process->wait_status;
    struct process *parent = process->parent;
    bool unwanted = WIFEXITED(status) ? signal_notify_parent(process, CLD_EXITED, WEXITSTATUS(status))
                                      : signal_notify_parent(process, CLD_KILLED, WTERMSIG(status));
    if (parent)
        wait_queue_wake(&parent->child_changed, ALL_EVENTS);
    if (!parent || unwanted)
        process_reap(process);
}

static void give_away_children(struct process *process)
{
    struct process *heir = process->parent;
    while (heir && (!heir->subreaper || heir->exiting))
        heir = heir->parent;

    LIST_FOR_EACH(child, &process->children, struct process, sibling) {
        list_remove(&child->sibling);
        child->parent = heir;
        child->exit_signal = SIGCHLD;
        if (heir)
            list_append(&heir->children, &child->sibling);
        group_hang_up_if_orphaned(child, process);
        if (child->zombie)
            announce_death(child);
    }
}

/* PDEATHSIG follows the thread that made the child. */
static void signal_children(struct task *task, bool last)
{
    LIST_FOR_EACH(child, &task->process->children, struct process, sibling) {
        if (!last && child->creator != task->tid)
            continue;
        child->creator = task->process->pid;
        LIST_FOR_EACH(member, &child->tasks, struct task, sibling) {
            siginfo_t info;
            signal_info_from(task, &info, member->parent_death_signal, SI_USER);
            if (member->parent_death_signal)
                signal_send_process(child, &info);
        }
    }
}

static void end_process(struct process *process)
{
    process->exiting = process->zombie = true;
    semaphores_undo(process);
    process_timers_release(process);
    signal_process_release(process);
    job_process_ended(process);
    process_leave_terminal(process);
    give_away_children(process);
    group_hang_up_if_orphaned(process, process->parent);
    pidfds_announce(process);
    announce_death(process);
}

void task_end(struct task *task)
{
    struct kernel *kernel = task->kernel;
    struct process *process = task->process;
    bool last = process->task_count == 1;
    if (task->memory) {
        if (last && process == process->job->command)
            budget_sample(kernel);
        futex_task_exit(task);
        task_settle_usage(task, last);
    }
    task_release_vfork_parent(task);
    list_remove(&task->sibling);
    process->task_count--;
    tree_remove(&kernel->tasks, &task->node);
    /* The process keeps the id of its first task. */
    if (task->tid != process->pid)
        kernel->ids_in_use--;
    else
        process->ended_leader = task->attributes;
    signal_task_release(task);
    task_release(task);

    signal_children(task, last);
    wait_queue_wake(&process->changed, ALL_EVENTS);
    if (last)
        end_process(process);
    scheduler_end(task);
}
