/* A path as a syscall gets it: a descriptor to start from, and a string in the guest. */
#pragma once

#include "fs/paths.h"
#include "sentry/syscalls/syscalls.h"

#include <fcntl.h>
#include <limits.h>

struct path_argument {
    struct path_request request; /* holds a reference to its base */
    char text[PATH_MAX];
};

static inline void path_argument_release(struct path_argument *argument)
{
    file_put(argument->request.base);
}

/* Declares one. The text is left uninitialised, as clearing it would cost more than most walks. */
#define PATH_ARGUMENT(name)                 \
    UNZEROED CLEANUP(path_argument_release) \
    struct path_argument name;              \
    (name).request.base = NULL

/* An empty path gives -ENOENT, unless `flags` has AT_EMPTY_PATH. */
int path_argument_read(struct path_argument *argument, struct task *task, int folder, guest_addr path,
                       int flags);

/* `flags`: AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH. The caller owns one reference. */
int find_by_path(struct task *task, int folder, guest_addr path, int flags, struct dentry **dentry);

/* What a descriptor refers to. With `any`, it may be an O_PATH one. */
int find_by_descriptor(struct task *task, int fd, bool any, struct dentry **dentry);
