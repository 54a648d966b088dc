/* Walks a capture's native stack with libunwind, which parses tables that the guest made. It is bounded in
 * frames, reads and time, but call it only when a crash would lose nothing else. */
#pragma once

#include "sentry/stacks/capture.h"

/* Visits the frames as it finds them, the innermost first. */
void unwind_capture(const struct capture *capture, void (*visit)(void *state, const struct stack_frame *),
                    void *state);
