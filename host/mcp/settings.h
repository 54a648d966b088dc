/* What the operator chose. Nothing changes it once the server runs. */
#pragma once

#include "base/clock.h"
#include "host/library/glovebox.h"

enum { MCP_MOST_SANDBOXES = 256 };

struct mcp_settings {
    const glovebox_options *options; /* of each sandbox */
    nanoseconds timeout, reclaim_after;
    uint64_t max_text, max_images, max_sandboxes;
    /* --max-sent or --max-connections counts over a sandbox's life, so a second sandbox would get round it.
     */
    bool one_sandbox_ever;
};
