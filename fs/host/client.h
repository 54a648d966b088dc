/* The sentry's end of CHANNEL_FILES. Each request waits for its answer, and no other task runs meanwhile. */
#pragma once

#include "base/channel.h"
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

/* VIEW_OPEN_FOLDER. The descriptors are for the first of the entries. */
int host_ask_for_folder(struct fs *fs, const char *path, struct view_cursor cursor,
                        struct host_answer *answer, struct channel_fds *fds);

/* Asks for as many of these files as fit in one request, and gives that number. It does not wait: each such
 * request is paired with one host_receive_files, in order, before anything else is asked. */
long host_request_files(struct fs *fs, const char *const *paths, size_t count);

/* The answer has an entry for each descriptor, and those are for the first of the paths. */
int host_receive_files(struct fs *fs, struct host_answer *answer, struct channel_fds *fds);

/* NULL after the last. */
const struct view_entry *host_answer_next(struct host_answer *answer);
