#pragma once

#include "host/server/guest/attachment.h"
#include "host/server/guest/rpc.h"

#define PROCESS_KEEPALIVE "{\"event\":{\"keepalive\":{}}}"

/* Sends a command's ProcessEvents: its start, its output and its end. If the client leaves, it runs on. */
int stream_output(struct rpc_stream *stream, struct follower *follower);
