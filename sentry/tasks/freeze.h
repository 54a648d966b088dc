/* Freezing brings every task to a point where nothing of its state is on its fiber, so that it can be saved.
 * The guest cannot tell: a blocked call is taken apart, and made again after the thaw.
 *
 * The loop goes on meanwhile. Signals to frozen tasks wait, and a task that is told to die still does. One
 * that is started while the others are frozen makes no progress either, but cannot be saved. */
#pragma once

#include "base/loop.h"

struct kernel;

/* The requester's, until `done` runs or it thaws. */
struct freeze_request {
    /* Runs once, on the loop. `problem` is NULL if every task is frozen, and stays true only until the
     * callback returns: save there. Otherwise it names a process that would not stop. Either way, those that
     * are frozen stay so until tasks_thaw, which may be called here. */
    void (*done)(struct freeze_request *request, const char *problem);
};

struct freezer {
    bool on;
    struct freeze_request *request;
    nanoseconds deadline;
    struct timer check;
};

/* One request at a time. The tasks may be frozen already. */
void tasks_freeze(struct kernel *kernel, struct freeze_request *request);

/* Also starts the tasks that a restore made, and drops a request that has had no answer. */
void tasks_thaw(struct kernel *kernel);
