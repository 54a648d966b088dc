/* Signals, as the rest of the sentry uses them. Masks, handlers and queues are the sentry's data alone. */
#pragma once

#include "sentry/task.h"

#define SIGNAL_BIT(number) ((uint64_t)1 << ((number)-1))

/* For a new process, before it has a task. With `parent` NULL all actions are the default; with `share`
 * it uses the parent's own table (CLONE_SIGHAND). */
int signal_process_init(struct process *process, struct process *parent, bool share);
void signal_process_release(struct process *process); /* when it becomes a zombie, or after a failed init */

/* `creator` is NULL for the first task. `keep_stack` inherits the alternate stack. */
void signal_task_init(struct task *task, const struct task *creator, bool keep_stack);
void signal_task_release(struct task *task); /* after it has left process->tasks */

/* Resets handlers and the alternate stack: for exec, and for CLONE_CLEAR_SIGHAND. */
int signal_reset_handlers(struct task *task);

/* 0, or -EAGAIN when a real-time queue is full. They never block, and accept zombies. */
int signal_send_process(struct process *process, const siginfo_t *info);
int signal_send_task(struct task *task, const siginfo_t *info);

/* Sends a signal with SI_KERNEL to each member of a process group. */
void signal_send_group(struct kernel *kernel, int group, int number);

/* Queues the task's own fault. If that signal is blocked or ignored, it kills. */
void signal_send_fault(struct task *task, const struct event *event);

/* Sends the parent the signal, if any, for a child's CLD_* change. Returns true if the parent has asked
 * for its dead children to be reaped without a wait. */
bool signal_notify_parent(struct process *child, int code, int status);

/* True if a blocked call should be interrupted: there is a signal to deliver, or the process is stopped. */
bool signal_pending(const struct task *task);

/* Runs before each return to the guest, and is cheap when there is nothing to do. It turns -ERESTART*
 * results of `task->syscall` into EINTR or a restart (setting `task->restarted` for a restart block),
 * pushes handlers' frames, sleeps while the process is stopped, and calls process_exit for fatal signals. */
void signal_deliver(struct task *task);

/* Installs the guest's mask at `mask` for the current call alone, as ppoll does; a NULL `mask` does
 * nothing. The old one returns after the call, or after the handler that interrupted it. */
int signal_set_call_mask(struct task *task, guest_addr mask, size_t size);
