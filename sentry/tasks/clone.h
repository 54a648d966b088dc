/* New tasks. */
#pragma once

#include "sentry/task.h"

/* What clone and clone3 both ask for. */
struct clone_request {
    uint64_t flags;
    int exit_signal;
    guest_addr stack; /* the new stack pointer, or 0 to keep the creator's */
    guest_addr tls, parent_tid, child_tid, pidfd;
};

/* Returns the new task's id. */
long task_clone(struct task *creator, const struct clone_request *request);

/* Starts the job's first process, which execs its command. It takes its own references. */
int task_start_command(struct job *job, struct file *const streams[3], struct fs_context *folder);

/* Give the task copies of its own. */
int task_unshare_files(struct task *task);
int task_unshare_fs(struct task *task);
