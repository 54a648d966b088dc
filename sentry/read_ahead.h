/* A thread that has just opened a file, or that takes a stream in small steps as TLS does, is lent the next
 * bytes, and reads them with no trip. There is at most one loan, and it ends before any task runs, so no
 * other call can tell. */
#pragma once

#include "base/macros.h"

struct file;
struct task;

struct read_ahead {
    struct {
        int tid, fd;
        uint64_t call;   /* its number among all syscalls */
        unsigned streak; /* of such reads, with no other call between */
    } read;              /* the last small one */
    struct {
        int tid, fd;
        unsigned offers; /* that are left */
        unsigned unread; /* files in a row whose bytes were lent in vain */
    } open;              /* the last */

    struct task *task; /* the borrower, or NULL */
    struct file *file;
    int fd;
    size_t size;
};

/* Each passes on the result of its call: a plain read, or an open. */
long read_ahead_note(struct task *task, int fd, long result);
long read_ahead_note_open(struct task *task, long result);

/* Resumes the task's thread, with a loan if one is due. */
void read_ahead_resume(struct task *task);

void read_ahead_end(struct read_ahead *ahead);
