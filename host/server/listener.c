#include "host/server/listener.h"

#include "base/scope.h"
#include "host/text/units.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

union address {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

static bool parse_address(const char *text, union address *address)
{
    const char *colon = strrchr(text, ':');
    char host[INET6_ADDRSTRLEN];
    uint64_t port;
    if (!colon || colon - text >= INET6_ADDRSTRLEN || !parse_count(colon + 1, &port) || port > UINT16_MAX)
        return false;
    if (text[0] == '[' && colon[-1] == ']') {
        snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2, text + 1);
        address->six = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)};
        return inet_pton(AF_INET6, host, &address->six.sin6_addr) == 1;
    }
    snprintf(host, sizeof host, "%.*s", (int)(colon - text), text);
    address->four = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    return inet_pton(AF_INET, !host[0] || !strcmp(host, "localhost") ? "127.0.0.1" : host,
                     &address->four.sin_addr) == 1;
}

int listener_open(struct listener *listener, const char *text, struct problem *problem)
{
    union address address = {0};
    if (!parse_address(text, &address))
        return PROBLEM(problem, "--listen takes ADDR:PORT, such as 127.0.0.1:8420 or [::1]:8420, not '%s'",
                       text);
    bool is_six = address.any.sa_family == AF_INET6;
    socklen_t size = is_six ? sizeof address.six : sizeof address.four;
    AUTO_FD fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(fd, &address.any, size) || listen(fd, SOMAXCONN) || getsockname(fd, &address.any, &size))
        return PROBLEM(problem, "cannot listen on %s: %s; choose another with --listen", text,
                       strerror(errno));
    char host[INET6_ADDRSTRLEN];
    inet_ntop(address.any.sa_family, is_six ? (void *)&address.six.sin6_addr : &address.four.sin_addr, host,
              sizeof host);
    snprintf(listener->url, sizeof listener->url, is_six ? "http://[%s]:%u" : "http://%s:%u", host,
             ntohs(is_six ? address.six.sin6_port : address.four.sin_port));
    listener->is_loopback = is_six ? IN6_IS_ADDR_LOOPBACK(&address.six.sin6_addr)
                                   : ntohl(address.four.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    listener->socket = take_fd(&fd);
    return 0;
}
