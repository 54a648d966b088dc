/* Internet addresses, as pure functions. An IPv4 address is kept in its IPv6-mapped form, so that one rule
 * covers both of its spellings. */
#pragma once

#include "net/message.h"

struct endpoint {
    struct in6_addr address;
    uint16_t port; /* in host order */
};

enum address_class {
    ADDRESS_ANY,                /* 0.0.0.0 and :: */
    ADDRESS_LOOPBACK,           /* 127.0.0.0/8 and ::1 */
    ADDRESS_LOOPBACK_BROADCAST, /* 127.255.255.255 */
    ADDRESS_GROUP,              /* multicast and 255.255.255.255: fit to bind to, but outside */
    ADDRESS_OUTSIDE,
};

enum address_class address_classify(const struct in6_addr *address);

struct in6_addr address_from_ipv4(in_addr_t address);
struct in6_addr address_any(bool ipv4);
struct in6_addr address_loopback(bool ipv4);

static inline in_addr_t address_to_ipv4(const struct in6_addr *address)
{
    return address->s6_addr32[3];
}

static inline bool address_is_ipv4(const struct in6_addr *address)
{
    return IN6_IS_ADDR_V4MAPPED(address);
}

static inline bool address_is_any(const struct in6_addr *address)
{
    return address_classify(address) == ADDRESS_ANY;
}

static inline bool address_equal(const struct in6_addr *one, const struct in6_addr *other)
{
    return IN6_ARE_ADDR_EQUAL(one, other);
}

static inline bool endpoint_equal(const struct endpoint *one, const struct endpoint *other)
{
    return one->port == other->port && address_equal(&one->address, &other->address);
}

/* Reads the address as one of `family`, whatever it says that it is. -EINVAL if it is too short. */
int endpoint_read(int family, const struct socket_address *address, struct endpoint *endpoint);
void endpoint_write(int family, const struct endpoint *endpoint, struct socket_address *address);

enum { ENDPOINT_TEXT_BYTES = INET6_ADDRSTRLEN + sizeof "[]:65535" };

/* "192.0.2.1:80" or "[2001:db8::1]:80". */
void endpoint_format(const struct endpoint *endpoint, char text[ENDPOINT_TEXT_BYTES]);
