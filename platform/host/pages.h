/* While the sentry has a core of its own, it puts off populating a range until it is idle. It then goes a
 * slice at a time, so that no call waits long. */
#pragma once

#include "platform/host/state.h"

void pages_populate_slice(struct platform *platform);
void pages_cancel_put_off(struct space *space);
