/* What each signal does to a process. Processes made with CLONE_SIGHAND share one table. */
#pragma once

#include "sentry/signal/signal.h"

#define STOP_SIGNALS (SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

enum signal_effect { EFFECT_IGNORE, EFFECT_HANDLE, EFFECT_STOP, EFFECT_KILL };

/* The process is not a zombie. */
static inline struct signal_action *signal_action(const struct process *process, int number)
{
    return &process->signals.actions->of[number];
}

enum signal_effect signal_effect(const struct process *process, int number);

/* `number` is valid and can be caught. */
void signal_set_action(struct process *process, int number, struct signal_action action);

/* Drops these signals from the queues of the process and of all its tasks. */
void signal_discard(struct process *process, uint64_t set);
