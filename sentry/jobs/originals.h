/* What the working folder held when a job began, so that only changes go out. A file counts as changed
 * if it was replaced or written to, or if its contents differ: a shared mapping need not touch its times. */
#pragma once

#include "sentry/jobs/survey.h"

/* Two paths with one hash at worst make a file go out unchanged, so the hashes need no secret. */
struct original {
    struct tree_node node; /* by the hash of the path */
    uint64_t inode;
    uint64_t contents; /* a hash, or 0 for a file that is empty or too large to go out */
    int64_t size;
    mode_t mode;
    nanoseconds modified;
};

/* Sets job->collects. */
int originals_survey(struct job *job);

bool originals_unchanged(const struct surveyed *entry);
void originals_clear(struct job *job);

/* Sends the new and changed files through the job's visit. */
int outputs_send(struct job *job);
