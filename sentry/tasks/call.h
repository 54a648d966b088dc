/* What is known of the syscall in progress, apart from its fiber.
 *
 * A restored task makes its blocked call again, from the same registers. This, with the caller's `progress`
 * and task_deadline, lets the call go on where it was. All of it is cleared when the call ends. */
#pragma once

#include "base/clock.h"
#include "base/list.h"

struct file;
struct task;

enum { CALL_FILES = 2 };

/* Where a futex waiter has been moved to, as process `pid` names that word. `pid` is 0 if it has not. */
struct requeue {
    int pid;
    guest_addr address;
    bool shared;
    unsigned watch; /* which of futex_waitv's */
};

struct call {
    struct list link; /* in the freezer's list, once it has blocked */

    struct {
        int fd;
        struct file *file; /* a reference, or NULL */
    } files[CALL_FILES];

    nanoseconds deadline;  /* of its latest wait */
    nanoseconds asked_for; /* the deadline that the handler gave for that wait; 0 after a restore */

    struct requeue requeued;
};

/* As fd_get, for a call that may block: it keeps its file even if the descriptor is closed meanwhile. */
struct file *call_file(struct task *task, int fd);

/* Notes that the call is about to wait, and gives the deadline to use. A restored call's wait keeps its own.
 */
nanoseconds call_note_wait(struct task *task, nanoseconds deadline);

void call_end(struct task *task);
