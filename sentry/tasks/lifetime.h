/* Making and unmaking tasks and processes. Private to sentry/tasks. */
#pragma once

#include "sentry/task.h"

enum { ID_LIMIT = 1 << 22 };

uint64_t ids_allowed(const struct kernel *kernel);

/* A free id within --pids, or -EAGAIN. Nothing is taken until task_start. */
int ids_choose(struct kernel *kernel);

/* Makes the process with INIT_PID, which --pids does not count. */
int init_create(struct kernel *kernel);
void init_destroy(struct kernel *kernel); /* if there is one */

/* A task with a fiber and nothing else. It goes to task_start, or to task_release and task_free. */
struct task *task_allocate(struct kernel *kernel, int tid);

/* Puts it in the kernel's table, and among its parent's children. */
void process_enter(struct process *process);

/* Puts the task, and its process if that is new, in the kernel's tables, and lets it run. */
void task_start(struct task *task, struct process *process);

/* Drops its context, memory, descriptors and folders. */
void task_release(struct task *task);
void task_free(struct task *task);

/* The body of a task's fiber. */
void task_run(void *argument);

/* Ends the current task. */
_Noreturn void task_end(struct task *task);

/* Tells the other tasks of its process to end. */
void task_kill_siblings(struct task *task);

void task_await_vfork_child(struct task *task); /* if it has one */
void task_release_vfork_parent(struct task *task);

/* Adds what the task's context has used to its totals. With `last`, the process leaves the memory too. */
void task_settle_usage(struct task *task, bool last);

/* What `past_usage` would be if the process left its memory now. */
struct usage process_past_usage_now(struct process *process);

/* A process with no tasks, which takes after `model` unless that is NULL. */
struct process *process_allocate(struct kernel *kernel, int pid, struct process *model, bool share_handlers);

/* For one that was never started. */
void process_discard(struct process *process);

/* Removes a zombie. */
void process_reap(struct process *process);

void usage_add(struct usage *total, const struct usage *part);
