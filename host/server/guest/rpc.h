/* The Connect protocol, in JSON. A plain call has a message as each body. A streaming one has envelopes, and
 * its status is 200 however it goes: the last envelope holds the error. */
#pragma once

#include "base/clock.h"
#include "host/server/guest/failures.h"
#include "host/server/guest/framing/envelope.h"

error_form rpc_error_form;

/* The request's message, or NULL after an error. The exchange owns it. */
const cJSON *rpc_read(struct exchange *exchange, struct sandbox *sandbox, size_t most);
int rpc_reply_empty(struct exchange *exchange);

/* A call in which the client streams. `take` hears each message, and the reply is an empty one. */
int rpc_read_stream(struct exchange *exchange, int (*take)(void *state, const cJSON *message), void *state);

struct rpc_stream {
    struct exchange *exchange;
    cJSON *request;
    nanoseconds timeout, deadline; /* the client's, or NEVER */
    nanoseconds quiet_most, last_sent;
    const char *keepalive; /* the message that breaks a silence */
    bool begun;
};

int rpc_stream_open(struct rpc_stream *stream, struct exchange *exchange, struct sandbox *sandbox,
                    const char *keepalive);
void rpc_stream_close(struct rpc_stream *stream);
#define AUTO_RPC_STREAM CLEANUP(rpc_stream_close) struct rpc_stream

/* The first of these begins the reply. Until then, errors go through the exchange as usual. */
int rpc_send(struct rpc_stream *stream, const char *message);
int rpc_send_json(struct rpc_stream *stream, cJSON *message); /* which it deletes */
int rpc_finish(struct rpc_stream *stream);
int rpc_fail(struct rpc_stream *stream, struct failure failure); /* always -1 */

/* Waits for a descriptor, unless `idle` is false, and may return early. -1 once the stream is over. */
int rpc_wait(struct rpc_stream *stream, struct pollfd *fds, size_t count, bool idle);
