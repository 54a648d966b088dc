/* fcntl's commands for record locks. */
#pragma once

#include "sentry/task.h"

/* `file` is what `fd` referred to when the call began. */
long control_lock(struct task *task, struct file *file, int fd, int command, guest_addr address);
