#pragma once

#include "host/text/problem.h"

/* Has a sentry check every byte of a snapshot. -EBADMSG if it is damaged, with the place as the problem. */
int verify_snapshot(int folder, const char *name, struct problem *problem);
