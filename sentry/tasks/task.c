/* The tables of tasks and processes. */
#include "sentry/limits.h"
#include "sentry/memory/memory.h"
#include "sentry/signal/signal.h"
#include "sentry/tasks/caller.h"
#include "sentry/tasks/lifetime.h"
#include "sentry/tasks/pidfd.h"
#include "sentry/tasks/scheduler.h"
#include "sentry/time/timers.h"

enum { FIRST_REUSED_ID = 300 };

/* What a fiber's stack usually comes to. */
#define FIBER_COST (32 * KIB)

struct task *task_find(struct kernel *kernel, int tid)
{
    return TREE_ENTRY(tree_find(&kernel->tasks, (uint64_t)tid), struct task, node);
}

struct process *process_find(struct kernel *kernel, int pid)
{
    return TREE_ENTRY(tree_find(&kernel->processes, (uint64_t)pid), struct process, node);
}

struct task_attributes *attributes_find(struct kernel *kernel, int tid)
{
    struct task *task = task_find(kernel, tid);
    if (task)
        return &task->attributes;
    struct process *process = process_find(kernel, tid);
    return process ? &process->ended_leader : NULL;
}

/* A group or session keeps its id after its leader has gone. */
static bool id_taken(struct kernel *kernel, int id)
{
    TREE_FOR_EACH(process, &kernel->processes, struct process, node)
        if (process->pid == id || process->group == id || process->session == id ||
            process->last_foreground == id ||
            (process->terminal && terminal_foreground(process->terminal) == id))
            return true;
    return task_find(kernel, id) != NULL;
}

uint64_t ids_allowed(const struct kernel *kernel)
{
    return MIN(kernel->config.limits.pids, ID_LIMIT / 4);
}

int ids_choose(struct kernel *kernel)
{
    if (kernel->ids_in_use >= ids_allowed(kernel))
        return -EAGAIN;
    do {
        if (++kernel->last_id == ID_LIMIT) {
            kernel->last_id = FIRST_REUSED_ID;
            kernel->ids_wrapped = true;
        }
    } while (kernel->ids_wrapped && id_taken(kernel, kernel->last_id));
    return kernel->last_id;
}

struct task *task_allocate(struct kernel *kernel, int tid)
{
    struct task *task = ledger_alloc(&kernel->ledger, sizeof *task);
    if (!task || ledger_charge(&kernel->ledger, FIBER_COST)) {
        ledger_free(&kernel->ledger, task);
        return NULL;
    }
    kernel->ledger.own += FIBER_COST;
    task->kernel = kernel;
    task->caller = (struct caller){.ops = &task_caller_ops, .pid = tid, .uid = GUEST_UID, .gid = GUEST_GID};
    task->tid = tid;
    task->syscall = -1;
    task->state = TASK_ENDED;
    if (fiber_create(&task->fiber, task_run, task)) {
        task_free(task);
        return NULL;
    }
    return task;
}

void process_enter(struct process *process)
{
    tree_insert(&process->kernel->processes, &process->node, (uint64_t)process->pid);
    if (process->parent)
        list_append(&process->parent->children, &process->sibling);
}

void task_start(struct task *task, struct process *process)
{
    struct kernel *kernel = task->kernel;
    if (!tree_linked(&process->node))
        process_enter(process);
    task->process = process;
    task->caller.pid = process->pid;
    task->caller.file_size_limit = process->limits[RLIMIT_FSIZE].rlim_cur;
    list_append(&process->tasks, &task->sibling);
    process->task_count++;
    tree_insert(&kernel->tasks, &task->node, (uint64_t)task->tid);
    kernel->ids_in_use++;
    task->state = TASK_BLOCKED;
    scheduler_wake(task);
}

int init_create(struct kernel *kernel)
{
    struct task *task = ledger_alloc(&kernel->ledger, sizeof *task);
    struct process *process = task ? process_allocate(kernel, INIT_PID, NULL, false) : NULL;
    if (!process) {
        ledger_free(&kernel->ledger, task);
        return -ENOMEM;
    }
    task->kernel = kernel;
    task->process = process;
    task->caller = (struct caller){.pid = INIT_PID, .uid = GUEST_UID, .gid = GUEST_GID};
    task->tid = kernel->last_id = INIT_PID;
    task->state = TASK_BLOCKED;
    task_rename(task, "init");
    list_append(&process->tasks, &task->sibling);
    process->task_count = 1;
    tree_insert(&kernel->processes, &process->node, INIT_PID);
    tree_insert(&kernel->tasks, &task->node, INIT_PID);
    return 0;
}

void init_destroy(struct kernel *kernel)
{
    struct task *task = task_find(kernel, INIT_PID);
    if (!task)
        return;
    tree_remove(&kernel->tasks, &task->node);
    tree_remove(&kernel->processes, &task->process->node);
    process_discard(task->process);
    ledger_free(&kernel->ledger, task);
}

void task_release(struct task *task)
{
    if (task->context)
        context_destroy(TAKE(task->context));
    memory_put(TAKE(task->memory));
    if (task->files)
        fdtable_put(TAKE(task->files));
    if (task->fs)
        fs_context_put(TAKE(task->fs));
}

void task_free(struct task *task)
{
    fiber_destroy(&task->fiber);
    ledger_uncharge(&task->kernel->ledger, FIBER_COST);
    task->kernel->ledger.own -= FIBER_COST;
    ledger_free(&task->kernel->ledger, task);
}

int task_install_file(struct task *task, struct file *file, bool close_on_exec)
{
    return fd_install(task->files, file, close_on_exec, 0, task->process->limits[RLIMIT_NOFILE].rlim_cur);
}

struct process *process_allocate(struct kernel *kernel, int pid, struct process *model, bool share_handlers)
{
    struct process *process = ledger_alloc(&kernel->ledger, sizeof *process);
    if (!process)
        return NULL;
    process->kernel = kernel;
    process->pid = process->group = process->session = pid;
    process->exit_signal = SIGCHLD;
    process->started = monotonic_now();
    if (model) {
        process->parent = model;
        process->group = model->group;
        process->session = model->session;
        process->terminal = model->terminal;
        process->undumpable = model->undumpable;
        memcpy(process->limits, model->limits, sizeof process->limits);
    } else {
        limits_init(process);
    }
    if (signal_process_init(process, model, share_handlers) || process_timers_limits_changed(process)) {
        process_discard(process);
        return NULL;
    }
    return process;
}

void process_discard(struct process *process)
{
    process_timers_release(process);
    signal_process_release(process);
    pidfds_detach(process);
    ledger_free(&process->kernel->ledger, process);
}

void process_reap(struct process *process)
{
    struct kernel *kernel = process->kernel;
    list_remove(&process->sibling);
    tree_remove(&kernel->processes, &process->node);
    kernel->ids_in_use--;
    pidfds_detach(process);
    ledger_free(&kernel->ledger, process);
}
