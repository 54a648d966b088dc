#include "host/egress/endpoint.h"

#include <string.h>

enum { MAPPED_OFFSET = 12 };

static struct in6_addr mapped(struct in_addr v4)
{
    struct in6_addr address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(address.s6_addr + MAPPED_OFFSET, &v4, sizeof v4);
    return address;
}

bool endpoint_parse_port(const char *text, size_t length, uint16_t *port)
{
    unsigned value = 0;
    for (size_t i = 0; i < length; i++) {
        if (text[i] < '0' || text[i] > '9')
            return false;
        value = value * 10 + (unsigned)(text[i] - '0');
        if (value > UINT16_MAX)
            return false;
    }
    *port = (uint16_t)value;
    return value != 0;
}

bool endpoint_parse_address(const char *text, size_t length, struct in6_addr *address)
{
    bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
    char copy[INET6_ADDRSTRLEN] = "";
    length -= bracketed ? 2 : 0;
    if (length >= sizeof copy)
        return false;
    memcpy(copy, text + bracketed, length);
    struct in_addr v4;
    if (bracketed || inet_pton(AF_INET, copy, &v4) != 1)
        return inet_pton(AF_INET6, copy, address) == 1;
    *address = mapped(v4);
    return true;
}

bool endpoint_parse(const char *text, struct endpoint *endpoint)
{
    if (endpoint_parse_address(text, strlen(text), &endpoint->address))
        return true;
    const char *colon = strrchr(text, ':');
    return colon && (text[0] == '[' || colon == strchr(text, ':')) &&
           endpoint_parse_address(text, (size_t)(colon - text), &endpoint->address) &&
           endpoint_parse_port(colon + 1, strlen(colon + 1), &endpoint->port);
}

bool endpoint_address_of(const struct sockaddr *from, struct in6_addr *address)
{
    if (from && from->sa_family == AF_INET)
        *address = mapped(((const struct sockaddr_in *)from)->sin_addr);
    else if (from && from->sa_family == AF_INET6)
        *address = ((const struct sockaddr_in6 *)from)->sin6_addr;
    else
        return false;
    return true;
}

socklen_t endpoint_to_socket(const struct endpoint *endpoint, union socket_address *to)
{
    in_port_t port = htons(endpoint->port);
    if (!IN6_IS_ADDR_V4MAPPED(&endpoint->address)) {
        to->v6 =
            (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = endpoint->address};
        return sizeof to->v6;
    }
    to->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
    memcpy(&to->v4.sin_addr, endpoint->address.s6_addr + MAPPED_OFFSET, sizeof to->v4.sin_addr);
    return sizeof to->v4;
}

struct address_text endpoint_format_address(const struct in6_addr *address)
{
    struct address_text result = {""};
    bool v4 = IN6_IS_ADDR_V4MAPPED(address);
    inet_ntop(v4 ? AF_INET : AF_INET6, address->s6_addr + (v4 ? MAPPED_OFFSET : 0), result.text,
              sizeof result.text);
    return result;
}
