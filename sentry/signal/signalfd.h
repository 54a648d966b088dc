/* A signalfd gives whoever reads it their own pending signals, so it holds nothing but a set. */
#pragma once

#include "sentry/signal/signal.h"

/* On success the caller owns one reference. `flags` is 0 or O_NONBLOCK. */
int signalfd_open(struct kernel *kernel, uint64_t set, int flags, struct file **file);

/* -EINVAL for another kind of file. */
int signalfd_change(struct file *file, uint64_t set);
