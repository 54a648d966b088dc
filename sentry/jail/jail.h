/* The walls around the sentry. They go up in two steps, since guest processes descend from the sentry and
 * must inherit the first but not the second. Both are up before any byte of a guest is read.
 * On failure `*problem` names the cause, and nothing may run. */
#pragma once

#include "base/config.h"

/* Leaves root, the host's files and the terminal behind. Adds the layers in force to `*layers`. */
int jail_enter(const struct limits *limits, uint32_t *layers, const char **problem);

/* Limits the sentry's own memory, and turns on its filter. */
int jail_seal(const struct limits *limits, uint32_t *layers, const char **problem);
