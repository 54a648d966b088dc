/* The folders and files that every sandbox starts with, laid over the broker's view of the host. */
#pragma once

#include "sentry/kernel.h"

/* `caller` has uid 0. /proc and /sys are left for others to graft. */
int rootfs_build(struct kernel *kernel, struct caller *caller);
