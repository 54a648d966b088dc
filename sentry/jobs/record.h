/* Jobs in a snapshot. They come back kept and detached. A job that has no process yet is left out, as are the
 * notes, the summary and the stacks gathered so far. */
#pragma once

#include "base/snapshot/restorer.h"
#include "base/snapshot/saver.h"
#include "sentry/jobs/job.h"

extern const struct object_kind job_ids_kind, job_kind, job_table_kind, streams_kind;

/* The roots. The first goes with the files, so that no id is used twice. The second comes after the tasks'.
 */
void jobs_save_ids(struct saver *saver, struct kernel *kernel);
void jobs_save(struct saver *saver, struct kernel *kernel);

/* Call after a restore. False if it has left a living process in no job. */
bool jobs_hold_every_process(struct kernel *kernel);

/* The part of a job's links that is about its streams. */
void save_job_streams(struct saver *saver, const struct job *job);
void restore_job_streams(struct restorer *restorer, struct job *job);
