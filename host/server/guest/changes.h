/* Changes in a folder. Those that have not been taken wait in the sandbox, and not here. */
#pragma once

#include "host/server/guest/transfers.h"

/* For a WatchDirRequest. The watch is in force on return. NULL after an error. */
glovebox_transfer *changes_watch(struct exchange *exchange, struct sandbox *sandbox, const cJSON *asked);

/* The next change, or NULL. Once the watch is over, `error` gets a code. It never waits. */
const glovebox_entry *changes_next(glovebox_transfer *transfer, glovebox_error *error);

/* Fills in a FilesystemEvent. */
bool changes_describe(cJSON *item, const glovebox_entry *entry);
