/* Delivery: what happens between a task's last call and its return to the guest. See signal_deliver. */
#pragma once

#include "sentry/signal/signal.h"

/* Undoes the delivery that the task's stack pointer leads to: rt_sigreturn. */
void signal_return(struct task *task);
