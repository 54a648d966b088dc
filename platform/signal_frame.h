/* The frame that a signal handler runs on, laid out as Linux does on x86-64. */
#pragma once

#include "platform/platform.h"

/* As rt_sigaction takes it. */
struct signal_action {
    guest_addr handler;
    uint64_t flags;
    guest_addr restorer;
    uint64_t mask;
};

#define HANDLER_DEFAULT ((guest_addr)0)
#define HANDLER_IGNORE ((guest_addr)1)
#define ACTION_HAS_RESTORER 0x04000000U /* SA_RESTORER */

/* An alternate stack, as sigaltstack takes it. A size of 0 means none. */
struct signal_stack {
    guest_addr base;
    uint32_t flags, padding;
    uint64_t size;
};

#define STACK_AUTODISARM 0x80000000U /* SS_AUTODISARM */
enum { SIGNAL_STACK_MIN = 2048 };

/* What a frame keeps for rt_sigreturn besides the registers. */
struct signal_saved {
    uint64_t blocked;
    struct signal_stack stack;
};

/* A stack that disarms itself never counts as in use. */
bool signal_stack_in_use(const struct signal_stack *stack, const struct registers *registers);

/* A stopped context and its owner, on whose fiber the two calls below run. Other tasks may run meanwhile. */
struct signal_thread {
    struct platform *platform;
    struct context *context;
    struct caller *caller;
};

/* Saves the thread's state on its stack and points it at the handler. On failure it has earned SIGSEGV. */
int signal_frame_push(const struct signal_thread *thread, const struct signal_action *action,
                      const siginfo_t *info, const struct signal_saved *saved,
                      const struct fault_details *fault);

/* Restores the state from the frame that the handler has just returned from. Fails as above. */
int signal_frame_pop(const struct signal_thread *thread, struct signal_saved *saved);
