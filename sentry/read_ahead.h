/* A thread that takes a stream in small steps, as TLS does, is lent the next bytes, and reads them with no
 * trip. There is at most one loan, and it ends before any task runs, so no other call can tell. */
#pragma once

#include "base/macros.h"

struct file;
struct task;

struct read_ahead {
    int tid, fd;       /* of the last small read */
    uint64_t call;     /* its number among all syscalls */
    unsigned streak;   /* of such reads, with no other call between */
    struct task *task; /* the borrower, or NULL */
    struct file *file;
    size_t size;
};

/* Passes on the result of a plain read. */
long read_ahead_note(struct task *task, int fd, long result);

/* Call just before the task resumes. */
void read_ahead_offer(struct task *task);

void read_ahead_end(struct read_ahead *ahead);
