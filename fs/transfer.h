/* Moves bytes from one file to another inside the sentry, for sendfile, splice, tee and copy_file_range. */
#pragma once

#include "fs/file.h"

struct transfer {
    struct caller *caller;
    /* The source is seekable, or one of the two is a pipe. Their access modes have been checked. */
    struct file *source, *sink;
    int64_t *source_position, *sink_position; /* NULL for the file's own */
    bool nonblocking;                         /* never wait for a pipe */
    bool keep;                                /* the source is a pipe, and keeps its bytes */
};

/* Returns the bytes moved. It waits for a pipe only until some have. */
long transfer_run(const struct transfer *transfer, size_t count);
