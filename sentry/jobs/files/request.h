/* What the operations of base/file_request.h share. Each returns the result that goes into its DONE. */
#pragma once

#include "base/file_request.h"
#include "fs/paths.h"
#include "sentry/jobs/visit.h"

struct file_call {
    struct visit *visit;
    struct file_request asked;
    char path[PATH_MAX], other[PATH_MAX];
};

/* Makes the folders that lead to `path`. */
int make_parents(struct visit *visit, const char *path);

/* Opens a regular file for reading, and nothing else, since opening anything else may have effects. It uses
 * the visit's message. */
int open_for_sending(struct visit *visit, const struct path_request *path, int flags, struct file **file,
                     struct stat *stat);

/* Sends a FILE and its DATA. -ESTALE if the file shrinks meanwhile. */
int send_whole_file(struct visit *visit, const char *path, struct file *file, const struct stat *stat);

/* Writes an entry at `to`, which has room for FILE_ENTRY_MAX bytes. Returns its size. */
size_t entry_pack(char *to, struct file_entry entry, const char *path, const char *target);

int serve_read(struct file_call *call);
int serve_write(struct file_call *call);
int serve_stat(struct file_call *call);
int serve_list(struct file_call *call);
int serve_export(struct file_call *call);
int serve_watch(struct file_call *call);
