/* Signals, as the rest of the sentry uses them. Masks, handlers and queues are the sentry's data alone. */
#pragma once

#include "sentry/task.h"

#include <string.h>

#define SIGNAL_BIT(number) ((uint64_t)1 << ((number)-1))
#define UNBLOCKABLE_SIGNALS (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))

static inline bool signal_valid(int number)
{
    return number >= 1 && number <= SIGNAL_COUNT;
}

/* Of a set that is not empty. */
static inline int signal_lowest(uint64_t set)
{
    return __builtin_ctzll(set) + 1;
}

/* Clears every byte, which an initialiser does not promise for a union: they all reach the guest. */
static inline void signal_info_init(siginfo_t *info, int number, int code)
{
    memset(info, 0, sizeof *info);
    info->si_signo = number;
    info->si_code = code;
}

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

/* Sends a signal with SI_KERNEL. */
void signal_send_kernel(struct process *process, int number);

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

/* Copies in and checks the siginfo that `task` wants to send as signal `number` to thread `target`. */
int signal_info_copy_in(struct task *task, siginfo_t *info, guest_addr from, int number, int target);

/* Fills in the siginfo of a signal that `task` sends with kill or the like. */
void signal_info_from(const struct task *task, siginfo_t *info, int number, int code);

/* The signals that the process has set to SIG_IGN, and those that it has a handler for. */
uint64_t signal_ignored_set(const struct process *process);
uint64_t signal_caught_set(const struct process *process);
