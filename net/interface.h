/* The sandbox's one interface, which is loopback, and the ioctls that describe it. */
#pragma once

#include "base/caller.h"

#include <net/if.h>

#define LOOPBACK_NAME "lo"

enum {
    LOOPBACK_INDEX = 1,
    LOOPBACK_MTU = 65536,
    LOOPBACK_QUEUE_LENGTH = 1000,
    LOOPBACK_FLAGS = IFF_UP | IFF_LOOPBACK | IFF_RUNNING,
};

/* -ENOTTY for a request that is not about interfaces. */
long interface_ioctl(struct caller *caller, int family, unsigned request, guest_addr argument);
