/* The list of what is to be copied into the working folder. A zeroed list is empty. */
#pragma once

#include "base/control.h"
#include "host/text/problem.h"

#include <sys/types.h>

struct job_input {
    enum control_kind kind; /* CONTROL_FOLDER, CONTROL_FILE or CONTROL_LINK */
    char *name;             /* from the working folder */
    char *source;           /* on the host; NULL for the caller's standard input */
    bool named;             /* by the caller, so `source` is followed if it is a link */
    mode_t mode;
    dev_t device;
    ino_t inode;
};

struct inputs {
    struct job_input *items;
    size_t count, capacity;
};

/* Adds a file, or a folder and what it holds. With `name` NULL it keeps its own. Links inside a folder are
 * copied as links, and sockets, FIFOs and devices there are passed over. */
int inputs_add(struct inputs *inputs, const char *source, const char *name, struct problem *problem);

int inputs_add_stdin(struct inputs *inputs, const char *name, struct problem *problem);

/* Puts folders before their contents, drops repeats, and refuses two things with one name. */
int inputs_settle(struct inputs *inputs, struct problem *problem);

void inputs_free(struct inputs *inputs);
