/* A machine is the whole sentry inside the test's process, over a mock platform and a mock broker. No guest
 * code runs: a task "in the guest" waits until the test gives it its next event. Time is virtual, and
 * randomness repeats. There is one machine at a time. */
#pragma once

#include "sentry/snapshot/snapshot.h"
#include "sentry/task.h"
#include "tests/fuzz/support/mock/broker.h"
#include "tests/fuzz/support/mock/faults.h"

#include <limits.h>

/* The layout of /bin/tiny, which the first task runs. Its data segment is zeroed and writable. */
enum { TINY_TEXT = 0x400000, TINY_DATA = 0x410000, TINY_DATA_BYTES = 0x30000, FIRST_TASK = 2 };

/* In place of a call's result. */
#define CALL_PENDING LONG_MIN
#define CALL_FATAL (LONG_MIN + 1) /* the task has ended */

struct machine {
    struct kernel kernel;
    size_t host_descriptors; /* open before it started */
    char problem[SNAPSHOT_PROBLEM_BYTES];
};

/* Small limits, and no time limit. */
struct config machine_default_config(void);

/* Runs until the first task is in the guest. Whatever it returns, call machine_stop. */
int machine_start(struct machine *machine, const struct config *config);

/* Ends the run and frees everything. Panics if a byte of the ledger or a host descriptor is left. */
void machine_stop(struct machine *machine);

/* Freezes it, saves it and thaws it. Gives the snapshot's descriptor, or -1 with the cause in `problem`. */
int machine_save(struct machine *machine);
int machine_save_and_stop(struct machine *machine);

/* Starts a lasting sandbox from a snapshot, which it borrows, with the mock broker as its first job's client.
 * After a failure, call machine_abandon, which leaves the sentry's memory and descriptors where they are. */
int machine_restore(struct machine *machine, const struct config *config, int snapshot);
void machine_abandon(struct machine *machine);

/* Saves it, stops it and restores it. It panics if either step fails. */
void machine_reload(struct machine *machine);

/* Runs the sentry until no task is runnable, or for a bounded number of rounds. */
void machine_settle(struct machine *machine);

/* Lets time pass. */
void machine_wait(struct machine *machine, nanoseconds duration);

/* True if the task is in the guest, and so can be given an event. */
bool machine_ready(const struct task *task);

/* Each stops a ready task, and settles. */
long machine_call(struct machine *machine, struct task *task, long number, const uint64_t arguments[6]);
void machine_raise(struct machine *machine, struct task *task, struct event event);

/* A store by the task's own code. It does nothing unless all of the range is writable. */
void machine_store(struct task *task, guest_addr to, const void *from, size_t size);
