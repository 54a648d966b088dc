/* Visits what a folder holds, each folder before its contents, and follows no link. It keeps one open folder
 * for each level, and PATH_MAX bounds the levels. Tasks may change the tree between two entries: a name that
 * comes, goes or moves meanwhile may be missed, and the walk still ends. */
#pragma once

#include "sentry/jobs/files/request.h"

struct found {
    const char *path;          /* from the request's folder */
    struct path_request place; /* leads to it from its own folder */
    struct dentry *dentry;     /* NULL if it could not be examined */
    struct stat stat;
    int error; /* why it could not be examined, or why the walk will not go into it */
};

typedef int found_visitor(struct file_call *call, const struct found *found);

/* `levels` is 1 for the folder's own entries alone. */
int walk_folder(struct file_call *call, uint64_t levels, found_visitor *visit);
