/* Futexes, as the rest of the sentry uses them. The operations are in sentry/futex/. */
#pragma once

#include "sentry/task.h"

/* Sets kernel->futexes. */
int futex_table_create(struct kernel *kernel);
void futex_table_destroy(struct kernel *kernel);

/* Call at exit and at exec, on the task's own fiber, while it still has its memory and its id. Releases the
 * robust and priority-inheritance locks that it holds, then clears and wakes `clear_tid`. Both of the task's
 * addresses are 0 afterwards. Never blocks. */
void futex_task_exit(struct task *task);
