/* A task's own side of signals: its mask, its alternate stack, and which task takes a shared signal. */
#pragma once

#include "sentry/signal/signal.h"

/* What is pending for the task or for its process, blocked or not. */
static inline uint64_t signal_pending_set(const struct task *task)
{
    return task->signals.queue.pending | task->process->signals.queue.pending;
}

/* Makes the task look at its signals. */
void signal_alert(struct task *task);

/* Works out afresh whether the task has something to look at. For the running task only. */
void signal_review(struct task *task);

/* True if the task would take one of these signals now. */
bool signal_wanted(const struct task *task, uint64_t set);

/* The oldest task that wants the signal, preferring those with nothing else to deliver; or NULL. */
struct task *signal_choose_task(struct process *process, int number);

/* Shared signals that the task now blocks go to another. For the running task only, as are the next two. */
void signal_set_blocked(struct task *task, uint64_t blocked);

/* Removes a pending signal of `set` and returns its number, or 0. */
int signal_take(struct task *task, uint64_t set, siginfo_t *info);

/* As signal_take, but waits for one: -EAGAIN at the deadline, or -EINTR for another signal. */
int signal_await(struct task *task, uint64_t set, siginfo_t *info, nanoseconds deadline);

/* As sigaltstack reports and sets it. */
struct signal_stack signal_get_stack(struct task *task);
int signal_set_stack(struct task *task, struct signal_stack stack);
