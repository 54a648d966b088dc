/* Reaches a connector's origin by the rules of every other connection: pins, the resolver, the vetting of
 * addresses, and the proxy. */
#pragma once

#include "host/connector/briefing.h"
#include "host/text/problem.h"

/* Waits for a connected socket, which the caller owns. It gives up if `guest` hangs up. */
int origin_dial(const struct briefing *briefing, int guest, struct problem *problem);
