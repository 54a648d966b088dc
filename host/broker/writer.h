/* Writes the entries that the sentry sends into the --out folder.
 *
 * Names are checked, and no link beneath the folder is followed, so nothing lands outside it. A file gets
 * its name only once it is whole. An entry that cannot be written sets the result's problem and is listed
 * as left, and the rest are still tried. */
#pragma once

#include "host/broker/result.h"
#include "host/text/path.h"

struct writer {
    int root;
    const char *root_path;
    struct run_result *result;
    uint64_t room, entries_left;
    int first_error; /* the cause of the result's problem */
    bool as_copy;    /* for cp: it keeps modes, less the umask, and holes; a file may be withdrawn half-way */

    int parent;              /* the folder of the latest entry, or -1 */
    struct path parent_path; /* with its final slash */

    struct path path; /* of the latest entry */
    uint64_t size, expected;
    int file; /* -1 if its contents are being dropped */
    char temporary[32];
};

/* It borrows `root`. */
void writer_start(struct writer *writer, int root, const char *root_path, const struct limits *limits,
                  struct run_result *result);

/* Takes a FOLDER, FILE, DATA or LEFT message. -EPROTO if it breaks the protocol. */
int writer_accept(struct writer *writer, const struct control_message *message);

static inline bool writer_between_files(const struct writer *writer)
{
    return writer->expected == 0;
}

/* Discards a file that is not whole. */
void writer_finish(struct writer *writer);
