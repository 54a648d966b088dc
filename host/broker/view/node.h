/* The view as a tree, with one node for each step of each guest path that was added. */
#pragma once

#include "host/broker/view.h"
#include "host/text/strings.h"

#include <limits.h>
#include <sys/stat.h>

enum node_kind {
    NODE_PASSAGE, /* only leads to others: it shows the folder that an outer exposure has here, if any */
    NODE_FOLDER,  /* made up */
    NODE_EXPOSED, /* a host folder */
    NODE_FILE,    /* exposed or made up */
    NODE_SYMLINK,
    NODE_HIDDEN,
};

struct node {
    enum node_kind kind;
    unsigned flags;
    char *name;
    int fd;       /* read-only, for NODE_EXPOSED and NODE_FILE; otherwise -1 */
    char *target; /* for NODE_SYMLINK */
    struct node *first_child, *sibling;
    struct node *older; /* chains every node of the view */
};

/* A folder as the guest sees it: what the view adds there, over what the host has. */
struct spot {
    const struct node *node; /* or NULL */
    int fd;                  /* owned; -1 if the host has nothing here */
    unsigned flags;
    struct stat stat; /* of `fd` */
    uint64_t digest;  /* of its path */
};

enum { MAX_RECENT_FOLDERS = 16 };

struct view {
    struct node root;
    struct node *newest;
    struct timespec created; /* the time of what is made up */
    int log;                 /* see record.h */
    size_t log_room;         /* 0 if there is no log */

    struct strings foreseen;
    int bytecode; /* see bytecode.h; or -1 */
    size_t uncompiled;
    int asker_core; /* as the last request gave it */

    /* The folder of the last request and its ancestors, as the next is likely to be nearby. */
    struct {
        struct spot spot;
        size_t path_length;
    } recent[MAX_RECENT_FOLDERS];
    size_t recent_count;
    char recent_path[PATH_MAX];
};

const struct node *node_child(const struct node *folder, const char *name);

/* False if the node has nothing to show: it is hidden, or leads only to what is. */
bool node_visible(const struct node *node);

/* Checks a step of a path: not empty, ".", ".." or too long. */
bool step_valid(const char *step, size_t length);

/* -EPERM for procfs and the other file systems whose files are the host kernel's controls. */
int check_file_system(int fd);

void view_forget_recent(struct view *view);
