/* What the working folder held when the run began, so that only changes go out. A file counts as changed
 * if it was replaced or written to, or if its contents differ: a shared mapping need not touch its times. */
#pragma once

#include "sentry/session/state.h"

/* `file` is open for reading, and `path` is from the working folder. */
int originals_record(struct session *session, const char *path, struct file *file);

bool originals_unchanged(struct session *session, const char *path, struct file *file);

void originals_clear(struct session *session);
