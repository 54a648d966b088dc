/* Runs one cell for a request. The handle lasts no longer than the request, so an idle sandbox costs the
 * server no descriptor. */
#pragma once

#include "host/server/guest/failures.h"
#include "host/text/path.h"

enum { CONTEXT_ID_BYTES = 64 };

struct context {
    char id[CONTEXT_ID_BYTES];
    struct path folder; /* empty for the sandbox's own */
};

struct cell_listener {
    /* Hears each event, and GLOVEBOX_CELL_NOTHING before a wait. -1 interrupts the cell. */
    int (*hear)(struct cell_listener *listener, int event, const char *data, size_t size);
    struct failure failure; /* with a status, if cell_run failed and the client is still there */
};

/* Waits for its turn in the context. If the client hangs up, the cell is interrupted. It makes no reply. */
int cell_run(struct exchange *exchange, struct sandbox *sandbox, const struct context *context,
             const glovebox_cell *cell, struct cell_listener *listener);
