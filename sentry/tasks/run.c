/* What a task's fiber does. */
#include "platform/answers.h"
#include "sentry/budget.h"
#include "sentry/exec.h"
#include "sentry/hot_sites.h"
#include "sentry/quotes.h"
#include "sentry/signal/signal.h"
#include "sentry/syscalls/dispatch.h"
#include "sentry/tasks/lifetime.h"
#include "sentry/tasks/scheduler.h"

/* A hostile thread can ignore an interrupt. A dying task leaves it behind, to go when its memory does. */
static struct event run_guest(struct task *task)
{
    struct event event;
    /* A task whose call has reached a limit stays there, for its stack to show. */
    while (task->kernel->stopping && !task->dying)
        scheduler_sleep(task, TASK_BLOCKED, NEVER);
    if (task->dying)
        return (struct event){.kind = EVENT_INTERRUPT};
    budget_note_running(task->kernel);
    quotes_refresh(task->kernel);
    task->vectors_stowed = false;
    context_set_ids(task->context, task->process->pid, task->tid);
    read_ahead_resume(task);
    while (!context_take_event(task->context, &event))
        if (scheduler_await_context(&task->caller))
            return (struct event){.kind = EVENT_INTERRUPT};
    return event;
}

static void serve(struct task *task, const struct event *event)
{
    task->syscall = -1;
    switch (event->kind) {
    case EVENT_SYSCALL:
        if (event->patchable)
            hot_sites_note_trap(task);
        syscall_dispatch(task, event->number);
        break;
    case EVENT_FOREIGN_SYSCALL:
        syscall_refuse_foreign(task);
        break;
    case EVENT_FAULT:
        signal_send_fault(task, event);
        break;
    case EVENT_INTERRUPT:
        break;
    case EVENT_LOST:
        process_exit(task->process, SIGKILL);
        break;
    }
}

/* Takes up a restored task. Every blocked call is back in its queue before any guest code runs. */
static void resume(struct task *task)
{
    task->rest = NOT_AT_REST;
    if (task->caller.progress.resumed && task->dying)
        call_end(task);
    else if (task->caller.progress.resumed)
        syscall_dispatch(task, task->syscall);
    task_await_vfork_child(task);
    scheduler_pass(task);
}

void task_run(void *argument)
{
    struct task *task = argument;
    if (task->rest)
        resume(task);
    if (!task->memory && exec_first_program(task))
        process_exit(task->process, SIGKILL);
    for (;;) {
        signal_deliver(task);
        if (task->dying)
            task_end(task);
        if (task_held_back(task))
            continue;
        task->crossings++;
        struct event event = run_guest(task);
        task->crossings++;
        if (!task->dying)
            serve(task, &event);
    }
}
