/* The origin is the empty process from which every space descends. It is a fork of the sentry, so that it
 * shares the descriptor table, and it unmaps all of the sentry before any guest exists. */
#pragma once

#include "platform/host/state.h"

/* The first sets `origin`. The second, which works inside the jail, waits until that is empty, and sets the
 * vDSO and the listener, if the host has one to spare. */
int origin_start(struct platform *platform, const char **problem);
int origin_await(struct platform *platform, const char **problem);
