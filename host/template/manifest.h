/* A manifest is a digest, and then the paths that it is the fingerprint of; see host/broker/view/record.h. */
#pragma once

#include "base/clock.h"
#include "host/broker/view.h"

/* Makes one from the log of a build that began at the date `began`. It never matches if a file has changed
 * since then. -EOVERFLOW if the log is not complete. */
int manifest_write(int fd, int log, struct view *view, nanoseconds began);

/* False for a damaged one too. */
bool manifest_matches(int fd, struct view *view);
