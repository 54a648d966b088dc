#include "net/inet/address.h"

#include <arpa/inet.h>
#include <stdio.h>

#define LOOPBACK_BROADCAST 0x7fffffffU

static enum address_class classify_ipv4(uint32_t address)
{
    if (address == INADDR_ANY)
        return ADDRESS_ANY;
    if (address == LOOPBACK_BROADCAST)
        return ADDRESS_LOOPBACK_BROADCAST;
    if (address >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
        return ADDRESS_LOOPBACK;
    return IN_MULTICAST(address) || address == INADDR_BROADCAST ? ADDRESS_GROUP : ADDRESS_OUTSIDE;
}

enum address_class address_classify(const struct in6_addr *address)
{
    if (address_is_ipv4(address))
        return classify_ipv4(ntohl(address_to_ipv4(address)));
    if (IN6_IS_ADDR_UNSPECIFIED(address))
        return ADDRESS_ANY;
    if (IN6_IS_ADDR_LOOPBACK(address))
        return ADDRESS_LOOPBACK;
    return IN6_IS_ADDR_MULTICAST(address) ? ADDRESS_GROUP : ADDRESS_OUTSIDE;
}

struct in6_addr address_from_ipv4(in_addr_t address)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(UINT16_MAX), address}};
}

struct in6_addr address_any(bool ipv4)
{
    return ipv4 ? address_from_ipv4(INADDR_ANY) : in6addr_any;
}

struct in6_addr address_loopback(bool ipv4)
{
    return ipv4 ? address_from_ipv4(htonl(INADDR_LOOPBACK)) : in6addr_loopback;
}

int endpoint_read(int family, const struct socket_address *address, struct endpoint *endpoint)
{
    bool ipv4 = family == AF_INET;
    if (address->size < (ipv4 ? sizeof address->ipv4 : offsetof(struct sockaddr_in6, sin6_scope_id)))
        return -EINVAL;
    endpoint->address = ipv4 ? address_from_ipv4(address->ipv4.sin_addr.s_addr) : address->ipv6.sin6_addr;
    endpoint->port = ntohs(ipv4 ? address->ipv4.sin_port : address->ipv6.sin6_port);
    return 0;
}

void endpoint_write(int family, const struct endpoint *endpoint, struct socket_address *address)
{
    *address = (struct socket_address){.storage.ss_family = (sa_family_t)family};
    if (family == AF_INET) {
        address->size = sizeof address->ipv4;
        address->ipv4.sin_port = htons(endpoint->port);
        address->ipv4.sin_addr.s_addr = address_to_ipv4(&endpoint->address);
    } else {
        address->size = sizeof address->ipv6;
        address->ipv6.sin6_port = htons(endpoint->port);
        address->ipv6.sin6_addr = endpoint->address;
    }
}

void endpoint_format(const struct endpoint *endpoint, char text[ENDPOINT_TEXT_BYTES])
{
    char address[INET6_ADDRSTRLEN] = "";
    if (address_is_ipv4(&endpoint->address)) {
        in_addr_t ipv4 = address_to_ipv4(&endpoint->address);
        inet_ntop(AF_INET, &ipv4, address, sizeof address);
        (void)snprintf(text, ENDPOINT_TEXT_BYTES, "%s:%u", address, endpoint->port);
    } else {
        inet_ntop(AF_INET6, &endpoint->address, address, sizeof address);
        (void)snprintf(text, ENDPOINT_TEXT_BYTES, "[%s]:%u", address, endpoint->port);
    }
}
