/* A connector binds a secret to an HTTPS origin. The guest speaks plain HTTP to NAME.glovebox.internal, and a
 * process of the broker's adds the secret and makes the real request. To the rest of the broker, a connector
 * is one more upstream: a stream socket. */
#pragma once

#include "host/text/problem.h"
#include "host/text/strings.h"

struct connectors;

/* How the operator reaches the world. Each list holds the values of that flag, already checked. */
struct connector_route {
    const struct strings *pins; /* --resolve */
    const char *dns, *proxy;    /* each may be NULL */
};

/* Reads the file and the secrets that it names. With `path` NULL there are none, and `*connectors` is NULL,
 * which the calls below accept. */
int connectors_load(const char *path, const struct connector_route *route, struct connectors **connectors,
                    struct problem *problem);

/* Ends their processes too. */
void connectors_free(struct connectors *connectors);

/* Just enough for connectors_check_exposure, with no secret read. Free the result even after a failure. */
int connectors_load_paths(const char *path, struct connectors **connectors, struct problem *problem);

/* Adds the variables that tell the guest each base URL. */
int connectors_add_environment(const struct connectors *connectors, struct strings *environment);

/* A problem if giving this file or folder of the host's to the guest would give it a secret's file. */
int connectors_check_exposure(const struct connectors *connectors, const char *path, struct problem *problem);

/* With `port` 0, on any port. */
bool connectors_serve(const struct connectors *connectors, const char *name, uint16_t port);

/* A connected, non-blocking stream socket for the caller to close, or a negative errno. Never blocks. */
int connectors_open(struct connectors *connectors, const char *name);

/* Visits what the connectors have refused since the last call, for the report. Never blocks. */
void connectors_take_denials(struct connectors *connectors, void (*visit)(void *state, const char *target),
                             void *state);
