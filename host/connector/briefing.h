/* What passes between the broker and a glovebox-connector process, on a SOCK_SEQPACKET pair.
 *
 * The broker sends a briefing, and then one byte with a descriptor for each connection of the guest's. The
 * process sends the text of each denial. It exits when the broker's end closes. */
#pragma once

#include "host/connector/binding.h"

#define CONNECTOR_PROGRAM "glovebox-connector"

enum { CONNECTOR_CHANNEL = 3, DENIAL_BYTES = 256 };

/* The values of the flags that say how to reach the world. Each is empty if it was not given. */
struct route_flags {
    char pins[32 * KIB]; /* each is followed by a comma */
    char dns[256], proxy[2048];
};

struct briefing {
    struct binding binding;
    struct route_flags route;
};
