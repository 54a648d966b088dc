/* Runs the tasks' fibers, one at a time and in the order that they were woken. */
#pragma once

#include "sentry/task.h"

void scheduler_wake(struct task *task);

/* Leaves the fiber until a wake-up or the deadline. 0 or -ETIMEDOUT. */
int scheduler_sleep(struct task *task, enum task_state state, nanoseconds deadline);

/* Waits for the next round. */
void scheduler_pass(struct task *task);

/* Lets the others run if the task has had its turn. */
void scheduler_yield(struct task *task);

/* Leaves the fiber for good. The task is then freed. */
_Noreturn void scheduler_end(struct task *task);

/* For the platform; see platform_options.await. */
int scheduler_await_context(struct caller *owner);

/* How long a dying task waits for a thread that does not stop. */
#define DYING_PATIENCE (250 * MILLISECOND)
