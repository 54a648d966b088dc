/* A manifest is a digest, and then the paths that it is the fingerprint of; see host/broker/view/record.h. */
#pragma once

#include "host/broker/view/record.h"

/* Makes one from the log of a build that began at the date `began`. It never matches if a file has changed
 * since then. -EOVERFLOW if the log is not complete. */
int manifest_write(int fd, int log, struct view *view, nanoseconds began);

struct manifest_check {
    struct view *view;
    char *contents;
    bool readable;
    uint64_t expected;
    struct fingerprint fingerprint;
};

/* Whether the host's files are the same in this view. It takes a millisecond or two, so it can be done in
 * steps while the sentry starts. A step gives false once none is left. */
struct manifest_check manifest_check_start(int fd, struct view *view);
bool manifest_check_step(struct manifest_check *check);

/* Does the rest, and releases the check. False if a file has changed, or the manifest is damaged. */
bool manifest_check_finish(struct manifest_check *check);
