/* Tool calls in progress. Each sandbox has a lane, whose calls run in order on a thread that lasts while
 * there are any. So the thread that reads requests, and calls these functions, never waits for a sandbox. */
#pragma once

#include "host/mcp/tools.h"

struct calls;

struct calls *calls_create(const struct mcp_settings *settings);

/* Answers now or later. It may take the request's tree. `size` is that of its line. */
void calls_submit(struct calls *calls, struct rpc_message *request, const struct tool *tool, size_t size);

/* The call stops, or never starts, and gets no answer. */
void calls_cancel(struct calls *calls, const struct rpc_id *id);

/* Cancels every call and removes the sandboxes. A thread that is slow to stop may remain, so the caller must
 * end the process next, which removes that thread's sandbox too. */
void calls_stop(struct calls *calls);
