/* The network's part of a request, as the caller wrote it. */
#pragma once

#include "host/text/strings.h"

#define UNLIMITED_CONNECTIONS UINT32_MAX

struct egress_options {
    struct strings rules, pins, published;
    const char *policy, *dns, *proxy, *connectors; /* each may be NULL */
    uint32_t max_connections;
    uint64_t max_sent;
};
