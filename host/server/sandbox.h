/* A sandbox that the server made, as the handlers in guest/ see it. It stays valid until the handler returns,
 * even if it is removed meanwhile: the library then says GLOVEBOX_NOT_FOUND. Several handlers may have it at
 * once. */
#pragma once

#include "base/clock.h"

struct server;
struct sandbox;

/* Its id, which is also its name in the library. Its options there hold the variables that it was made with.
 */
const char *sandbox_id(const struct sandbox *sandbox);

/* The most that the operator allows. A request may ask for less. Give them to each command, cell and
 * transfer: the sandbox's own defaults may be those of an earlier server. */
struct command_limits {
    nanoseconds timeout, cpu_time; /* or NEVER */
    uint64_t max_output;
    uint64_t max_files; /* the bytes of one upload or download */
};

const struct command_limits *sandbox_limits(const struct sandbox *sandbox);

/* False once it is paused or removed. Do not then start anything in it, which would wake it. */
bool sandbox_is_running(struct sandbox *sandbox);

/* The slot for what guest/ keeps in memory about it. The first call fills it with what `make` gives, unless
 * that is NULL; `make` must not block. `destroy` runs when the sandbox has been removed or the server stops,
 * and no handler has it. The state needs a lock of its own. A fork, or a restart, begins with none. */
void *sandbox_state(struct sandbox *sandbox, void *(*make)(void), void (*destroy)(void *state));
