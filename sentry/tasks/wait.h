/* Waiting for children to end, stop or continue. */
#pragma once

#include "sentry/task.h"

struct wait_request {
    int pid, group; /* 0 for any */
    int options;    /* as for waitid */
};

struct wait_result {
    int pid;    /* 0 if WNOHANG found nothing */
    int status; /* as wait4 gives it */
    struct usage usage;
};

int task_wait(struct task *task, const struct wait_request *request, struct wait_result *result);
