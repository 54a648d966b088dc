/* The seccomp programs that the build makes from the tables in sentry/filters. */
#pragma once

#include <linux/filter.h>

extern const struct sock_fprog guest_filter, mapper_filter, sentry_filter;

/* For a sentry in a PID namespace of its own. */
extern const struct sock_fprog confined_sentry_filter;
