/* What the records of tasks and of processes share. Private to sentry/tasks. */
#pragma once

#include "sentry/tasks/record.h"

/* The id allocator and the uptime. Its object is the kernel. */
extern const struct object_kind ids_kind;

extern const struct object_kind task_kind;

/* An id that no task has, and that the allocator will not give out again. */
int restore_id(struct restorer *restorer);

/* Fails if the ids in use are more than --pids allows. */
void restore_check_ids(struct restorer *restorer);

void restore_task_name(struct restorer *restorer, char name[TASK_NAME_BYTES]);

void save_task_attributes(struct saver *saver, const struct task_attributes *attributes);
void restore_task_attributes(struct restorer *restorer, struct task_attributes *attributes);

void save_traffic(struct saver *saver, const struct traffic *traffic);
void restore_traffic(struct restorer *restorer, struct traffic *traffic);

/* No real count comes near it, and a few can be added. */
#define MOST_CPU_TIME (NEVER / 8)
