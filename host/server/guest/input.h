#pragma once

#include "host/server/exchange.h"

/* The size in the `pty` member of a StartRequest or an UpdateRequest. */
int field_pty_size(struct exchange *exchange, const cJSON *request, uint16_t *rows, uint16_t *columns);
