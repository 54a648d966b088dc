/* A context is known if it runs in the sandbox, or if the server remembers it: one that has died then starts
 * again with its next cell. */
#pragma once

#include "host/server/guest/cells.h"

/* 404 if it is not known. */
int context_find(struct exchange *exchange, struct sandbox *sandbox, const char *id, struct context *context);

/* The Python package names its contexts in the same way. */
bool context_is_bash(const char *id);

/* 1 for bash, and 0 for Python or none. */
int field_is_bash(struct exchange *exchange, const cJSON *request);
