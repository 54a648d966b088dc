/* Tasks and processes in a snapshot. */
#pragma once

#include "base/snapshot/restorer.h"
#include "base/snapshot/saver.h"
#include "sentry/task.h"

/* Its objects are a `struct process`, living or a zombie, but never INIT_PID's. A process refers to its
 * terminal, so that refers to a process only in its links. */
extern const struct object_kind process_kind;

/* The root: every process and task, with their timers and IPC objects. They come back frozen. It makes
 * INIT_PID's process unless that exists. */
void tasks_save(struct saver *saver, struct kernel *kernel);
