/* The Model Context Protocol on the standard streams. docs/mcp.md is the guide.
 *
 * Input becomes lines (lines.h) and then messages (message.h). A tool call (tools.h) waits its turn (calls.h)
 * for a sandbox (workspace.h), and builds a bounded result (reply.h). Other requests are answered at once. */
#pragma once

#include "host/mcp/settings.h"

/* Serves until the end of input, and then ends the process. */
_Noreturn void mcp_serve(const struct mcp_settings *settings);
