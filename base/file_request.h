/* File operations on a lasting sandbox, as control messages on a visit. A visit may carry one request after
 * another. Each is a VISIT_FILES whose `detail` is the operation, and whose body is a struct file_request and
 * two strings with NULs. Its answer ends with a DONE whose `detail` is an errno or 0:
 *
 *   READ          FILE DATA... DONE, where the FILE has no path. Only a failure cuts the DATA short
 *   WRITE         the client sends DATA... DONE first. After a failure the sentry hangs up
 *   STAT, LIST    FILES_ENTRIES... DONE
 *   WATCH         FILES_ENTRIES with none, once it is in force; then more until either side hangs up
 *   EXPORT        entries as for --out, then DONE. A LEFT may take the place of the rest of a file's DATA
 *   the others    DONE
 *
 * In a WRITE, a DATA's `size` is the length of a hole that comes before its bytes. */
#pragma once

#include "base/visit.h"

#include <limits.h>

enum {
    FILES_ENTRIES =
        CONTROL_FIRST_FILE, /* a run of struct file_entry, each followed by its path and target, with NULs */
};

enum file_operation {
    FILES_READ,
    FILES_WRITE,
    FILES_STAT,
    FILES_LIST,
    FILES_MAKE_FOLDER,
    FILES_RENAME, /* to the second string */
    FILES_REMOVE,
    FILES_WATCH,
    FILES_MAKE_LINK, /* with the second string as its target */
    FILES_EXPORT,    /* a folder's contents */
};

enum { FILES_RECURSIVE = 1, FILES_FOLLOW = 2, FILES_SET_MODE = 4 };

struct file_request {
    uint32_t flags, mode;
    uint64_t limit; /* levels for LIST; bytes for READ and EXPORT */
};

enum file_event {
    FILE_PRESENT, /* from STAT or LIST */
    FILE_CREATED,
    FILE_WRITTEN,
    FILE_REMOVED,
    FILE_MOVED_AWAY,
    FILE_MOVED_HERE,
    FILE_ATTRIBUTES,
    FILE_EVENTS_LOST,
};

/* Entries are not aligned. The path is absolute from STAT, and otherwise starts at the request's folder. */
struct file_entry {
    uint64_t size;
    int64_t modified_seconds;
    uint32_t modified_nanoseconds;
    uint32_t mode, uid, gid;
    uint16_t event;
    uint16_t error; /* why this folder's contents are missing from a LIST */
    uint16_t path_length, target_length;
};

enum { FILE_ENTRY_MAX = sizeof(struct file_entry) + (size_t)2 * PATH_MAX };
