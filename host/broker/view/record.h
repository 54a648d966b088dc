/* What a template depends on: the host's files that its sandbox asked about. */
#pragma once

#include "base/clock.h"
#include "host/broker/view.h"

/* A log that has grown this long is not complete. */
#define VIEW_LOG_MAX (16 * MIB)

/* From now on, writes to `log`, which is borrowed, the guest path of each file that is asked for and each
 * folder that is listed. Each has a NUL after it, and may come more than once. */
void view_record(struct view *view, int log);

/* For the service. `asked` has been checked. */
void view_note(struct view *view, bool listed, const char *asked);

struct fingerprint {
    uint64_t digest;     /* of the paths, and of the sizes and dates that the view has for them */
    nanoseconds changed; /* the date of the latest change to any */
    const char *next, *end;
};

/* `paths` is borrowed, is as in a log, and has a NUL after it. It is quickest with neighbours together. */
struct fingerprint fingerprint_start(const char *paths, size_t size);

/* Takes in up to `count` more paths. False once none is left. */
bool fingerprint_advance(struct fingerprint *fingerprint, struct view *view, size_t count);
