/* Heap memory and host descriptors that release themselves at the end of a scope. */
#pragma once

#include "base/macros.h"

#include <stdlib.h>
#include <unistd.h>

static inline void scope_free(void *variable)
{
    free(*(void **)variable);
}

static inline void scope_close(const int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* The result of a libc call, with failure as a negative errno. */
static inline long host_result(long result)
{
    return result < 0 ? -errno : result;
}

#define AUTO_FREE CLEANUP(scope_free)
#define AUTO_FD CLEANUP(scope_close) int
