/* `glovebox serve`. Each connection has a thread. Besides those, the main thread waits for a signal and keeps
 * the connections' deadlines, and one more ends the sandboxes whose time is up. docs/server.md is the guide.
 */
#pragma once

#include "host/server/connections.h"
#include "host/server/metrics.h"
#include "host/server/registry.h"
#include "host/server/settings.h"

struct server {
    struct server_settings settings;
    struct connections connections;
    struct registry registry;
    struct metrics metrics;
    atomic_size_t requests;    /* in progress */
    atomic_size_t body_bytes;  /* held whole */
    atomic_size_t reply_bytes; /* likewise, until their clients have read them */
    atomic_bool stopping;
    int stop_event; /* readable from then on */
};
