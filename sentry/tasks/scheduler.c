#include "sentry/tasks/scheduler.h"

#include "sentry/budget.h"
#include "sentry/jobs/allowance.h"
#include "sentry/quotes.h"
#include "sentry/signal/signal.h"
#include "sentry/syscalls/observe.h"
#include "sentry/tasks/lifetime.h"

#define TURN (1 * MILLISECOND)

void scheduler_wake(struct task *task)
{
    if (task->state != TASK_IN_GUEST && task->state != TASK_BLOCKED)
        return;
    if (task->rest && task->kernel->freezer.state == FROZEN && !task->dying)
        return; /* the thaw wakes them all */
    task->state = TASK_RUNNABLE;
    list_append(&task->kernel->runnable, &task->run_link);
}

static void wake_at_deadline(struct timer *timer)
{
    scheduler_wake(CONTAINER_OF(timer, struct task, wake_timer));
}

static void step_aside(struct task *task)
{
    if (task->observed)
        observe_pause(task);
    fiber_leave(&task->fiber);
    if (task->observed)
        observe_resume(task);
}

int scheduler_sleep(struct task *task, enum task_state state, nanoseconds deadline)
{
    ASSERT(task == task->kernel->current);
    task->wake_timer.expired = wake_at_deadline;
    timer_start(&task->kernel->loop, &task->wake_timer, deadline);
    if (state == TASK_BLOCKED) {
        task->switches++;
        if (task->context)
            context_idle(task->context);
    }
    task->state = state;
    step_aside(task);

    bool expired = deadline != NEVER && timer_deadline(&task->wake_timer) == NEVER;
    timer_stop(&task->kernel->loop, &task->wake_timer);
    return expired ? -ETIMEDOUT : 0;
}

void scheduler_pass(struct task *task)
{
    list_append(&task->kernel->runnable, &task->run_link);
    step_aside(task);
}

void scheduler_yield(struct task *task)
{
    struct kernel *kernel = task->kernel;
    nanoseconds now = monotonic_now();
    if (!kernel->turn_ends)
        kernel->turn_ends = now + TURN;
    if (now >= kernel->turn_ends)
        scheduler_pass(task);
}

void scheduler_end(struct task *task)
{
    task->state = TASK_ENDED;
    fiber_leave(&task->fiber);
    panic("an ended task ran");
}

int scheduler_await_context(struct caller *owner)
{
    struct task *task = task_of(owner);
    return scheduler_sleep(task, TASK_IN_GUEST, task->dying ? deadline_after(DYING_PATIENCE) : NEVER);
}

void task_interrupt(struct task *task)
{
    if (task->context)
        context_interrupt(task->context);
    if (task->state != TASK_IN_GUEST || task->dying)
        scheduler_wake(task);
}

int task_block_killable(struct task *task)
{
    if (!task->dying)
        scheduler_sleep(task, TASK_BLOCKED, NEVER);
    return task->dying ? -EINTR : 0;
}

nanoseconds task_deadline(struct task *task, nanoseconds timeout)
{
    if (!task->restarted)
        task->restart_deadline = deadline_after(timeout);
    return task->restart_deadline;
}

/* Any task that they wake waits for the next round. */
void kernel_run_round(struct kernel *kernel)
{
    const struct task *last = LIST_LAST_OF(&kernel->runnable, struct task, run_link);
    for (bool more = last != NULL; more && !kernel->stopping;) {
        struct task *task = CONTAINER_OF(kernel->runnable.next, struct task, run_link);
        more = task != last;
        list_remove(&task->run_link);
        read_ahead_end(&kernel->read_ahead);
        kernel->current = task;
        kernel->turn_ends = 0;
        nanoseconds began = allowances_begin_turn(kernel, task->process->job);
        fiber_enter(&task->fiber);
        allowances_end_turn(kernel, began);
        kernel->current = NULL;
        if (task->state == TASK_ENDED)
            task_free(task);
        if (more)
            budget_keep_watch(kernel);
    }
}

void kernel_run(struct kernel *kernel)
{
    while (!kernel->stopping) {
        quotes_refresh(kernel);
        if (fs_has_foresight(kernel->fs) && list_empty(&kernel->runnable) &&
            platform_at_leisure(kernel->platform))
            fs_use_foresight(kernel->fs);
        platform_poll(kernel->platform, list_empty(&kernel->runnable));
        budget_note_woken(kernel);
        kernel_run_round(kernel);
    }
}

void kernel_end_tasks(struct kernel *kernel)
{
    struct outcome outcome = kernel->outcome;
    while (kernel->tasks.count > 1) {
        TREE_FOR_EACH(process, &kernel->processes, struct process, node)
            if (process->pid != INIT_PID)
                process_exit(process, SIGKILL);
        platform_poll(kernel->platform, list_empty(&kernel->runnable));
        kernel->stopping = false;
        kernel_run_round(kernel);
    }
    kernel->stopping = true;
    kernel->outcome = outcome;
    init_destroy(kernel);
}
