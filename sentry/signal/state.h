/* What tasks, processes and the kernel hold about signals. A set has bit N-1 for signal N. */
#pragma once

#include "base/tree.h"
#include "base/wait.h"
#include "platform/signal_frame.h"

enum { SIGNAL_COUNT = 64, SIGNAL_FIRST_REALTIME = 32 };

struct signal_queue {
    uint64_t pending;    /* a signal can be pending with no entry, if there was no room for one */
    struct tree entries; /* struct queued_signal by number, the oldest first */
};

struct task_signals {
    uint64_t blocked;
    uint64_t awaited; /* by sigtimedwait, whether blocked or not */
    /* The task has been chosen to take a signal, or to stop. The other threads of its process leave the
     * shared queue alone, so that the signal interrupts the call of the one that Linux would pick. */
    bool alerted;
    bool parked; /* asleep in a stop */
    bool has_call_mask;
    uint64_t blocked_before_call;
    struct signal_queue queue;
    struct signal_stack stack;
    struct fault_details last_fault;
};

struct signal_actions {
    uint64_t users;
    struct signal_action of[SIGNAL_COUNT + 1]; /* by number */
};

struct process_signals {
    struct signal_actions *actions; /* NULL in a zombie */
    struct signal_queue queue;
    int stop_signal;            /* from the first thread's stop until SIGCONT */
    struct wait_queue resuming; /* woken before any of its tasks returns to the guest, and at its end */
};

struct kernel_signals {
    uint64_t queued;            /* what RLIMIT_SIGPENDING limits: all guests are one user */
    struct wait_queue arrivals; /* for signalfds, whose content depends on who looks */
};
