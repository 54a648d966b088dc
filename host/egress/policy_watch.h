/* Notices when the policy file is rewritten or replaced. It watches the file's folder, since a file that is
 * renamed over takes its watches with it; and for a symbolic link, the folder of its target too. */
#pragma once

#include "base/macros.h"

#include <limits.h>

struct policy_watch {
    int fd; /* readable when something has happened; -1 if nothing is watched */
    struct watched_name {
        int folder; /* as inotify numbers it */
        char name[NAME_MAX + 1];
    } given, target;
};

/* Succeeds and watches nothing if `path` is not a regular file. The caller closes `fd`. */
int policy_watch_open(struct policy_watch *watch, const char *path);

/* Takes what has happened, and tells whether it concerns the file. Never blocks. */
bool policy_watch_changed(struct policy_watch *watch, const char *path);

bool is_regular_file(const char *path);
