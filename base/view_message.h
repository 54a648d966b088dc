/* The messages on CHANNEL_FILES. The sentry names a path in the guest's tree, and the broker answers from
 * its view. The broker keeps nothing for the sentry between requests. */
#pragma once

#include "base/macros.h"

#include <limits.h>

enum view_operation {
    VIEW_LOOKUP, /* one entry, with no name */
    VIEW_OPEN,   /* the same, with a read-only descriptor if it is a regular file */
    VIEW_LIST,   /* a folder's entries from the cursor on */

    /* As VIEW_OPEN, for up to CHANNEL_MAX_FDS paths that lie end to end. The answer stops short, with no
     * error, at the first that gives no descriptor. */
    VIEW_OPEN_MANY,

    /* As VIEW_LIST, but only for regular files, each with a descriptor. -EPERM where a file is opened only
     * once the guest asks for it. */
    VIEW_OPEN_FOLDER,

    /* Of the root: an entry, with its path for a target, for each folder that the command is sure to list.
     * -EPERM if nothing is to be fetched until the guest asks for it. */
    VIEW_FORESEE,
};

/* Zeroed, it is the start of a folder. */
struct view_cursor {
    uint64_t listed; /* how many of the view's own entries are done */
    int64_t offset;  /* in the host's folder */
};

/* It is sent up to the last path's NUL, inclusive. */
struct view_request {
    uint32_t operation;
    int32_t core; /* one more than the sentry's, or 0 */
    struct view_cursor cursor;
    char path[PATH_MAX];
};

enum view_entry_flags {
    VIEW_ENTRY_WRITABLE = 1,
    VIEW_ENTRY_MADE_UP = 2,   /* a folder with nothing of the host's in it, so it is cheap to list */
    VIEW_ENTRY_INSTALLED = 4, /* it is the system's or the interpreter's, and in no mount */
};

/* Followed by the name and by a link's target, each with a NUL, and then by padding. */
struct view_entry {
    uint64_t size;
    int64_t modified_seconds;
    uint32_t modified_nanoseconds;
    uint32_t mode; /* a folder, a regular file or a link */
    uint32_t flags;
    uint16_t name_length, target_length;
};

struct view_reply {
    int32_t error;
    uint32_t more; /* the listing goes on at `cursor` */
    struct view_cursor cursor;
    _Alignas(struct view_entry) char entries[64 * KIB];
};

static inline size_t view_entry_bytes(const struct view_entry *entry)
{
    size_t unit = _Alignof(struct view_entry);
    return (sizeof *entry + entry->name_length + entry->target_length + 2 + unit - 1) / unit * unit;
}

static inline const char *view_entry_name(const struct view_entry *entry)
{
    return (const char *)(entry + 1);
}

static inline const char *view_entry_target(const struct view_entry *entry)
{
    return view_entry_name(entry) + entry->name_length + 1;
}
