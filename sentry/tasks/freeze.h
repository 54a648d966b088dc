/* Freezing brings every task to rest, so that it can be saved. The guest cannot tell.
 *
 * No task returns to guest code, but the sentry goes on serving calls until each has ended or blocks. A
 * blocked call stays as it is: sentry/tasks/call.h has what a restore needs to make it again.
 *
 * The loop goes on meanwhile. Signals and wake-ups for frozen tasks wait, and a task that is told to die
 * still does. One that is started while the others are frozen makes no progress either, but cannot be saved.
 */
#pragma once

#include "base/loop.h"

struct kernel;
struct task;

/* The requester's, until `done` runs or it thaws. */
struct freeze_request {
    /* Runs once, on the loop. `problem` is NULL if every task is frozen, and stays true only until the
     * callback returns: save there. Otherwise it names a process that would not stop. Either way, those that
     * are frozen stay so until tasks_thaw, which may be called here. */
    void (*done)(struct freeze_request *request, const char *problem);
};

struct freezer {
    enum { THAWED, FREEZING, FROZEN } state;
    struct freeze_request *request;
    nanoseconds began;
    struct timer check;
    struct list blocked_calls; /* the one that has waited longest first */
};

/* One request at a time. The tasks may be frozen already. */
void tasks_freeze(struct kernel *kernel, struct freeze_request *request);

/* Also starts the tasks that a restore made, and drops a request that has had no answer. Their blocked calls
 * block again in the next round of the scheduler. */
void tasks_thaw(struct kernel *kernel);

bool task_is_frozen(const struct task *task);

/* ---- For the current task ---- */

/* The places where a task can be saved. Between calls, its fiber may as well start afresh. */
enum rest { NOT_AT_REST, REST_IN_CALL, REST_BETWEEN_CALLS };

/* Sleeps in such a place, with the results of scheduler_sleep. It may return early. */
int task_rest(struct task *task, enum rest rest, nanoseconds deadline);

/* False if the task is to run guest code now. Otherwise it has rested, and must look at its signals again. */
bool task_held_back(struct task *task);
