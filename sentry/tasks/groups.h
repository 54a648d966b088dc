/* Process groups and sessions. Each is only a number that its members carry. */
#pragma once

#include "sentry/task.h"

/* Any member of the group, or NULL. */
struct process *group_any_member(struct kernel *kernel, int group);

/* `process` no longer has `anchor` as a living parent. If that orphans a group with stopped members, which
 * nobody is left to continue, they get SIGHUP and SIGCONT. */
void group_hang_up_if_orphaned(struct process *process, const struct process *anchor);

int process_set_group(struct process *caller, struct process *process, int group);

/* Returns the new session's id. */
int process_start_session(struct process *process);
