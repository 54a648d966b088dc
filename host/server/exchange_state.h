/* What lies behind an exchange. libmicrohttpd pushes a body in and pulls a reply out through callbacks, so
 * the handler runs on a fiber, and each callback resumes it until it needs the client again. */
#pragma once

#include "host/server/exchange.h"
#include "host/server/microhttpd.h"
#include "host/server/server.h"

#include <ucontext.h>

enum fiber_state {
    FIBER_NEW,
    FIBER_READING,  /* it waits for `piece`, or for the body's end */
    FIBER_REPLYING, /* it waits for the head to be queued */
    FIBER_WRITING,  /* it waits for `piece` to be taken */
    FIBER_DONE,
};

enum { ARGUMENT_BYTES = 256, MESSAGE_BYTES = 2304 };

struct exchange {
    struct server *server;
    struct connection *connection;
    struct MHD_Connection *peer;
    ucontext_t fiber, caller;
    enum fiber_state state;
    const char *piece;
    size_t piece_size;

    /* How much longer the client may keep the server waiting. Bytes that it moves earn some back. */
    nanoseconds patience, waiting_since;
    bool gone;
    struct sandbox *admitted_to; /* a reference to the one among whose requests it counts, or NULL */

    const char *method, *path;
    char argument[ARGUMENT_BYTES];
    bool has_nul; /* in its path or query */
    bool body_ended;
    uint64_t body_size, received, consumed;
    char *body;
    size_t reserved; /* of the server's room for bodies */
    cJSON *json;

    int status; /* 0 until there is a reply */
    const char *type;
    struct strings headers; /* a name, then its value */
    char *reply;            /* unless it is a stream */
    uint64_t reply_size, sent;
    bool aborted;
    error_form *error_form;

    /* For the log. */
    nanoseconds began;
    char summary[128]; /* the method and the path */
    char sandbox[ID_BYTES];
    char *failure;
};

/* From the fiber, and into it. */
void exchange_yield(struct exchange *exchange, enum fiber_state state);
void exchange_resume(struct exchange *exchange);

/* Lets a handler that is still there finish, then frees the exchange. */
void exchange_free(struct exchange *exchange);

/* For a connection's `stack`. */
void fiber_stack_free(void *stack);
