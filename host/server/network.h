/* E2B's network settings, which can only narrow the operator's policy. They are kept as an object with any of
 * allowOut, denyOut and allow_internet_access. */
#pragma once

#include "host/server/exchange.h"
#include "host/server/settings.h"

/* Checks what a request gave, where either part may be NULL. The caller owns the result. NULL after an error.
 */
cJSON *network_from_request(struct exchange *exchange, const cJSON *network, const cJSON *internet_access);

/* The rules as JSON, which the library holds to the operator's. The caller frees them. NULL when memory is
 * short. */
char *network_policy(const struct server_settings *settings, const cJSON *network);

/* The same two steps for lists of strings alone, which may be NULL. */
int check_network_rules(struct exchange *exchange, const cJSON *allowed, const cJSON *denied);
char *network_allowing(const struct server_settings *settings, const cJSON *allowed);
