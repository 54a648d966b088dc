/* While the sentry has a core of its own, it has pages freed and filled once the guest has resumed. It fills
 * only when it is idle, and a slice at a time, so that no call waits long. */
#pragma once

#include "platform/host/state.h"

/* Each is for work that has been put off. */
void pages_free(struct platform *platform);
void pages_fill_slice(struct platform *platform);

void pages_cancel_fill(struct space *space);
