/* Finds or starts a context's runner, which is a kept command with a label. */
#pragma once

#include "host/library/glovebox.h"

enum { CONTEXT_NAME_MAX = 48 };

struct context_place {
    char *sandbox, *folder; /* the second may be NULL */
    char label[64];
};

/* On failure it has described the cause. Call context_place_free either way. */
int context_place_init(struct context_place *place, const char *sandbox, const char *name, const char *folder,
                       glovebox_error *error);
void context_place_free(struct context_place *place);

/* A new runner waits for the bundle. */
int context_connect(const struct context_place *place, glovebox_command **runner, glovebox_error *error);
