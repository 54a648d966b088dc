/* Starts a program that outlives its caller, and that the caller's own handlers and waits never meet. */
#pragma once

#include <stddef.h>

enum { ORPHAN_MAX_FDS = 4 };

/* It has a session of its own, the root as its folder, every signal blocked, /dev/null as its standard
 * streams, and `fds` after those. 0 or a negative errno. */
int orphan_start(const char *program, const char *const *arguments, const int *fds, size_t fd_count);
