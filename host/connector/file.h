/* Reads the --connectors file, and the secrets that it names. A problem gives the place and the cause but
 * never a value, since a secret may have been pasted into any of them. */
#pragma once

#include "host/connector/binding.h"
#include "host/text/problem.h"
#include "host/text/strings.h"

enum { CONNECTORS_MAX = 32 };

/* A zeroed list is empty. */
struct bindings {
    struct binding *items;
    size_t count;
    struct strings secret_files; /* with links followed */
    bool paths_only;             /* set beforehand: fill in only `secret_files`, and read no secret */
};

/* Call bindings_free afterwards, even after a failure. */
int bindings_load(struct bindings *bindings, const char *path, struct problem *problem);
void bindings_free(struct bindings *bindings);
