/* What waits to be written to a runner. Zeroed, it is empty. The first failure sticks. */
#pragma once

#include "host/library/glovebox.h"

#include <stdbool.h>

struct outbox {
    char *data;
    size_t size, sent, capacity;
    int error; /* -ENOMEM, or -EILSEQ for text that is not UTF-8 */
};

void outbox_add(struct outbox *outbox, const char *data, size_t size);

/* The line that starts a cell. `id` has CELL_ID_DIGITS. */
void outbox_add_cell(struct outbox *outbox, const char *id, const char *sandbox, const glovebox_cell *cell);

/* Writes as much as the runner takes now. */
void outbox_send(struct outbox *outbox, glovebox_command *runner);

void outbox_free(struct outbox *outbox);
