/* The sentry's end of CHANNEL_FILES. Each request waits for its answer, and no other task runs meanwhile. */
#pragma once

#include "base/view_message.h"
#include "fs/tree/state.h"

/* The entries of one answer. They last until the next request. */
struct host_answer {
    const char *next, *end;
    int fd; /* the receiver's to close, or -1 */
    bool more;
    struct view_cursor cursor;
};

/* -EIO if the broker has gone. */
int host_ask(struct fs *fs, enum view_operation operation, const char *path, struct view_cursor cursor,
             struct host_answer *answer);

/* NULL after the last. */
const struct view_entry *host_answer_next(struct host_answer *answer);
