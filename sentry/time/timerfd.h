/* A timerfd is a countdown whose expiries are read from a file. */
#pragma once

#include "sentry/time/countdown.h"

struct timerfd;

/* On success the caller owns one reference. `flags` is 0 or O_NONBLOCK. */
int timerfd_open(struct kernel *kernel, clockid_t clock, int flags, struct file **file);

/* NULL for another kind of file. */
struct timerfd *timerfd_of(struct file *file);

struct timer_setting timerfd_get(struct timerfd *timer);
void timerfd_set(struct timerfd *timer, struct timer_setting setting, bool absolute);
