/* Takes a sandbox from one phase to another: in the library, in its stored record and in the registry. The
 * caller holds its turn. Failures are described as the library's are, with GLOVEBOX_BUSY for a lack of room.
 */
#pragma once

#include "host/server/server.h"

int describe_failure(glovebox_error *error, enum glovebox_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
int describe_lack(const struct server *server, enum admission lack, glovebox_error *error);

/* For one that was admitted, and is dropped if they fail. A copy becomes a snapshot if it has no place. The
 * source's turn is held too. */
int lifecycle_create(struct sandbox *sandbox, glovebox_options *options, glovebox_error *error);
int lifecycle_copy(struct sandbox *sandbox, struct sandbox *source, glovebox_error *error);

int lifecycle_remove(struct sandbox *sandbox, glovebox_error *error);
int lifecycle_pause(struct sandbox *sandbox, glovebox_error *error);

/* It runs until `timeout` from now, and resumes if it is paused. */
int lifecycle_run_for(struct sandbox *sandbox, nanoseconds timeout, glovebox_error *error);

/* `network` has been checked, and is copied. */
int lifecycle_set_network(struct sandbox *sandbox, const cJSON *network, glovebox_error *error);

/* Wakes it in the library, or puts it to sleep, as its phase says. */
int lifecycle_settle(struct sandbox *sandbox, glovebox_error *error);
