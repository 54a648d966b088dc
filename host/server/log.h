/* One JSON object a line, on standard error. No line holds a key, a token, a query or a body. */
#pragma once

#include "base/clock.h"
#include "host/server/exchange.h"

/* `sandbox` and `message` may be NULL. */
void log_event(const char *level, const char *event, const char *sandbox, const char *message);

/* For glovebox_options_on_progress. */
void log_progress(void *sandbox, const char *line);

/* Also counts it in the metrics. */
void log_exchange(struct exchange *exchange);

/* In RFC 3339's form. `date` is a reading of the real-time clock. */
bool json_add_date(cJSON *object, const char *key, nanoseconds date);
