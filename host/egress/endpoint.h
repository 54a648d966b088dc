/* Real addresses and ports, as text and as sockets take them. An IPv4 address is held in its mapped form. */
#pragma once

#include "base/macros.h"

#include <arpa/inet.h>

struct endpoint {
    struct in6_addr address;
    uint16_t port;
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct address_text {
    char text[INET6_ADDRSTRLEN];
};

/* Parsers give false for anything malformed. */

bool endpoint_parse_port(const char *text, size_t length, uint16_t *port); /* from 1 up */

/* IPv4, or IPv6 with or without brackets. */
bool endpoint_parse_address(const char *text, size_t length, struct in6_addr *address);

/* ADDR, ADDR:PORT or [ADDR]:PORT. Without a port, the endpoint keeps the one that it has. */
bool endpoint_parse(const char *text, struct endpoint *endpoint);

/* False for NULL, and for a family other than the two. */
bool endpoint_address_of(const struct sockaddr *from, struct in6_addr *address);

/* Gives the size. */
socklen_t endpoint_to_socket(const struct endpoint *endpoint, union socket_address *to);

struct address_text endpoint_format_address(const struct in6_addr *address);
