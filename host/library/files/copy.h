/* What copying in and copying out share. Failures are as in session.h. */
#pragma once

#include "host/library/files/session.h"
#include "host/text/path.h"

struct copier {
    struct file_session session;
    const glovebox_copy *copy;
    glovebox_error *error;
    const char *guest_path; /* never empty */
    bool left_some;
};

/* Opens a visit, runs `work`, and gives the result of glovebox_copy_in or glovebox_copy_out. */
int copier_run(const char *sandbox, const glovebox_copy *copy, int (*work)(struct copier *copier),
               glovebox_error *error);

/* The mode of what the guest's path leads to, or the client's failure. */
int copier_guest_mode(struct copier *copier);

void copier_leave(struct copier *copier, const char *path, enum left_reason reason);

/* The name that a source has inside a target folder. Empty if it brings only its contents, as "." does. */
struct path copied_name(const char *source);

/* `name` may be empty. */
struct path path_inside(const char *folder, const char *name);
