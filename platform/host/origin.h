/* The origin is the empty process from which every space descends. It is a fork of the sentry, so that it
 * shares the descriptor table, and it unmaps all of the sentry before any guest exists. */
#pragma once

#include "platform/host/state.h"

/* Sets `origin`, the listener if the host has one to spare, and the vDSO. */
int origin_start(struct platform *platform, const char **problem);
