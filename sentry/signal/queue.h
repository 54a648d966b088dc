/* Queues of pending signals. Each task has one, and each process one that its tasks share. */
#pragma once

#include "sentry/signal/signal.h"

/* The queue owns the entries that it allocates. A timer brings its own, so that it can always fire. */
struct queued_signal {
    struct tree_node node;
    struct signal_queue *queue; /* NULL while it is in none */
    siginfo_t info;
    /* Set in a timer's entry. Runs when the signal has left the queue for a task, and may update `info`. */
    void (*taken)(struct queued_signal *entry);
};

/* A signal below the real-time range merges with one that is pending. Past the limits, -EAGAIN if the sender
 * can be told; otherwise the signal is pending without its details. */
int signal_queue_add(struct process *process, struct signal_queue *queue, const siginfo_t *info);

void signal_queue_link(struct signal_queue *queue, struct queued_signal *entry);
void signal_queue_unlink(struct queued_signal *entry); /* accepts one that is in no queue */

/* Removes the first signal of `set` in Linux's order and returns its number, or 0. */
int signal_queue_take(struct kernel *kernel, struct signal_queue *queue, uint64_t set, siginfo_t *info);

void signal_queue_discard(struct kernel *kernel, struct signal_queue *queue, uint64_t set);

/* Counts one entry against RLIMIT_SIGPENDING: 0 or -EAGAIN. */
int signal_quota_take(struct process *process);
void signal_quota_return(struct kernel *kernel);
