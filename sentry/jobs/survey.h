/* A walk over what --out may take from a job's working folder, on its visit's fiber. Guests may run
 * meanwhile. It keeps one open folder for each level, and PATH_MAX bounds the levels. */
#pragma once

#include "sentry/jobs/job.h"
#include "sentry/jobs/visit.h"

struct surveyed {
    struct job *job;
    const char *path;      /* from the working folder */
    struct file *file;     /* open for reading if it is a file or a folder; NULL if it cannot be had */
    enum left_reason left; /* why it cannot */
    struct stat stat;
};

/* Sees a folder before what it holds. An error ends the walk. */
typedef int surveyor(void *state, const struct surveyed *entry);

int survey(struct job *job, surveyor *see, void *state);
