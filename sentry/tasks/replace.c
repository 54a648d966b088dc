/* The part of exec that changes the task and its process. */
#include "sentry/futex.h"
#include "sentry/memory/memory.h"
#include "sentry/signal/signal.h"
#include "sentry/tasks/clone.h"
#include "sentry/tasks/lifetime.h"
#include "sentry/tasks/scheduler.h"
#include "sentry/time/timers.h"

struct sibling_waiter {
    struct waiter waiter;
    struct task *task;
};

static void wake_task(struct waiter *waiter, unsigned events)
{
    scheduler_wake(CONTAINER_OF(waiter, struct sibling_waiter, waiter)->task);
}

static int become_only_task(struct task *task)
{
    struct process *process = task->process;
    if (task->dying)
        return -EINTR;
    task_kill_siblings(task);
    struct sibling_waiter waiter = {{.events = ALL_EVENTS, .woken = wake_task}, task};
    wait_queue_add(&process->changed, &waiter.waiter);
    while (process->task_count > 1 && task_block_killable(task) == 0)
        ;
    wait_queue_remove(&waiter.waiter);
    return task->dying ? -EINTR : 0;
}

static void take_process_id(struct task *task)
{
    if (task->tid == task->process->pid)
        return;
    tree_remove(&task->kernel->tasks, &task->node);
    task->tid = task->process->pid;
    tree_insert(&task->kernel->tasks, &task->node, (uint64_t)task->tid);
    task->kernel->ids_in_use--;
}

static int replace(struct task *task, struct memory *memory)
{
    TRY(become_only_task(task));
    TRY(task_unshare_files(task));
    TRY(signal_reset_handlers(task));
    struct context *context;
    TRY(context_create(memory->space, &task->caller, &context));

    if (task->memory) {
        futex_task_exit(task);
        task_settle_usage(task, true);
        context_destroy(task->context);
        memory_put(task->memory);
    }
    task->context = context;
    task->memory = memory_get(memory);
    memory->owner = task->process->pid;
    return 0;
}

int task_replace_image(struct task *task, struct memory *memory, const char *name, guest_addr entry,
                       guest_addr stack)
{
    struct process *process = task->process;
    int error = replace(task, memory);
    if (error) {
        /* A task that is already dying may have lost to another thread's exec, which goes on. */
        if (!task->dying)
            process_exit(process, SIGSEGV);
        return error;
    }
    take_process_id(task);
    task_rename(task, name);
    fdtable_close_on_exec(task->files);
    process_timers_exec(process);
    process->did_exec = true;
    process->undumpable = false;
    process->exit_signal = SIGCHLD;
    task->attributes.keep_capabilities = false;
    *context_registers(task->context) = registers_initial(entry, stack);
    task->keep_registers = true;
    task_release_vfork_parent(task);
    return 0;
}
