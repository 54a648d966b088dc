/* /proc and /sys. They show the sandbox alone, in Linux's formats, and every file is made as it is read. */
#pragma once

#include "sentry/kernel.h"

/* Grafts both trees, after rootfs_build. */
int procfs_mount(struct kernel *kernel, struct caller *caller);

/* The PID of an open /proc/PID folder, or -EBADF. `file` may be NULL. */
int procfs_folder_pid(const struct file *file);
