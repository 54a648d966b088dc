/* Finds what the guest has at a path. On the host it goes one name at a time, from an exposed folder's
 * descriptor, and follows no link, so no path leads outside what was exposed. */
#pragma once

#include "host/broker/view/node.h"

/* A folder, a regular file or a link. */
struct sight {
    struct stat stat;
    unsigned flags;
    bool made_up;            /* a folder with nothing of the host's in it */
    const struct node *node; /* if the view itself has this file or link */
    char target[PATH_MAX];
};

/* The host's entry is of a kind that is shown, and readable enough for these flags. */
bool host_entry_allowed(const struct stat *stat, unsigned flags);

/* `path` has been checked: it is empty for the root, or valid steps with a slash before each. The spot
 * belongs to the view, and lasts until the next call. */
int view_find_folder(struct view *view, const char *path, const struct spot **spot);

/* `name` is a valid step. */
int spot_look(const struct view *view, const struct spot *spot, const char *name, struct sight *sight);

/* A read-only descriptor for a regular file that spot_look found. It refreshes the sight. */
int spot_open(const struct spot *spot, const char *name, struct sight *sight);
