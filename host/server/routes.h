/* Which handler serves a request, and who may ask. docs/openapi.json describes the same routes. */
#pragma once

#include "host/server/exchange.h"
#include "host/server/sandbox.h"

enum { ENVD_PORT = 49983, INTERPRETER_PORT = 49999 };

/* A request with an E2b-Sandbox-Id header. Its handler runs only once the sandbox has been found running, and
 * the request has shown one of its tokens. The result is ignored; a handler that has not replied gives a 500.
 */
struct guest_route {
    int port;
    const char *method;
    const char *path; /* one of its segments may be {NAME} */
    int (*handle)(struct exchange *exchange, struct sandbox *sandbox);
};

/* In guest/. It ends with a row that has no method. */
extern const struct guest_route guest_routes[];

/* In guest/ too. Clients choose their features by it. */
extern const char envd_version[];

void route_request(struct server *server, struct exchange *exchange);
