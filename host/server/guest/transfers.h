/* The library's file operations, run so that the handler hears when to give up. */
#pragma once

#include "host/server/guest/failures.h"

static inline void scope_free_transfer(glovebox_transfer **transfer)
{
    glovebox_transfer_free(*transfer);
}

#define AUTO_TRANSFER CLEANUP(scope_free_transfer) glovebox_transfer *

/* NULL after an error. */
glovebox_transfer *transfer_begin(struct exchange *exchange, struct sandbox *sandbox,
                                  const glovebox_file_request *request);

/* The next event other than GLOVEBOX_TRANSFER_NOTHING, or -1 after an error. A reply that has begun is then
 * the caller's to abort. */
int transfer_await(struct exchange *exchange, struct sandbox *sandbox, glovebox_transfer *transfer,
                   const void **data, size_t *size);

/* Runs an operation that gives no bytes to its end. */
int transfer_call(struct exchange *exchange, struct sandbox *sandbox, const glovebox_file_request *request);

/* The mode of what `path` leads to; 0 if it cannot be looked at, and -1 after any other error. */
long mode_at(struct exchange *exchange, struct sandbox *sandbox, const char *path);

/* -1 after an error, unless a command can start there. */
int check_working_folder(struct exchange *exchange, struct sandbox *sandbox, const char *path);
