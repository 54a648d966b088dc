/* One lasting sandbox, made when first needed. The server owns it, so it goes when the server does, even by
 * SIGKILL. One thread at a time uses a workspace. */
#pragma once

#include "host/mcp/reply.h"

/* 128 random bits. */
struct random_name {
    char text[33];
};

struct random_name random_name(void);

/* A zeroed one has no sandbox yet. */
struct workspace {
    char name[64];
    int owner;
    glovebox_context *context; /* NULL if there is no sandbox */
    bool used;                 /* since it was made or cleared */
    bool has_variables;        /* as far as the model has been told */
};

/* These two give false after a failure, which is in `reply`. The second drops all that calls have done. */
bool workspace_open(struct workspace *workspace, struct reply *reply);
bool workspace_clear(struct workspace *workspace, struct reply *reply);

/* Whether its sandbox has expired or been removed. If so, it now has none. */
bool workspace_was_lost(struct workspace *workspace);

void workspace_close(struct workspace *workspace);
