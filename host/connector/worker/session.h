/* A session serves one connection of the guest's, a request at a time, on a thread of its own. */
#pragma once

#include "host/connector/briefing.h"

/* Returns when the connection is over. The caller closes it. */
void session_serve(const struct briefing *briefing, int connection);
