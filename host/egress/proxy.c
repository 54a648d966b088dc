#include "host/egress/proxy.h"

#include "base/scope.h"
#include "host/policy/policy.h"
#include "host/text/base64.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define SCHEME "http://"

static const char *parse_credentials(const char *text, const char *end, struct proxy *proxy)
{
    if (!memchr(text, ':', (size_t)(end - text)))
        return "it has a user but no password";
    uint8_t plain[PROXY_CREDENTIALS_MAX];
    size_t size = 0;
    while (text < end) {
        if (size == sizeof plain)
            return "its user and password are too long";
        if (*text != '%') {
            plain[size++] = (uint8_t)*text++;
            continue;
        }
        if (!isxdigit((uint8_t)text[1]) || !isxdigit((uint8_t)text[2]))
            return "a % in its user or password must be written %25";
        plain[size++] = (uint8_t)strtoul((char[]){text[1], text[2], '\0'}, NULL, 16);
        text += 3;
    }
    base64_encode(plain, size, proxy->credentials);
    return NULL;
}

const char *proxy_parse(const char *url, struct proxy *proxy)
{
    if (strncasecmp(url, SCHEME, strlen(SCHEME)) != 0)
        return "it does not start with " SCHEME;
    const char *authority = url + strlen(SCHEME);
    const char *at = strrchr(authority, '@');
    const char *host = at ? at + 1 : authority;
    const char *end = strchrnul(host, '/');
    if (end[0] && end[1])
        return "it has a path";
    const char *colon = memrchr(host, ':', (size_t)(end - host));
    if (!colon || !endpoint_parse_port(colon + 1, (size_t)(end - colon - 1), &proxy->endpoint.port))
        return "it has no port from 1 to 65535";
    size_t length = (size_t)(colon - host);
    if (!endpoint_parse_address(host, length, &proxy->endpoint.address) &&
        !name_normalise(host, length, proxy->name))
        return "its host is neither a name nor an address";
    return at ? parse_credentials(authority, at, proxy) : NULL;
}

int proxy_ask(const struct proxy *proxy, int fd, const char *name, uint16_t port)
{
    char request[PROXY_HEAD_MAX];
    bool known = proxy->credentials[0];
    int size = snprintf(request, sizeof request, "CONNECT %s:%u HTTP/1.1\r\nHost: %s:%u\r\n%s%s%s\r\n", name,
                        port, name, port, known ? "Proxy-Authorization: Basic " : "", proxy->credentials,
                        known ? "\r\n" : "");
    /* An empty socket's buffer has room for all of it. */
    return TRY(host_result(send(fd, request, (size_t)size, MSG_NOSIGNAL))) == size ? 0 : -ENOBUFS;
}

static int status_of(const char *head)
{
    if (!starts_with(head, "HTTP/1.") || !isdigit((uint8_t)head[7]) || head[8] != ' ' ||
        strspn(head + 9, "0123456789") != 3)
        return -ECONNREFUSED;
    return (int)strtol(head + 9, NULL, 10);
}

int proxy_read_answer(struct proxy_answer *answer, int fd)
{
    char *space = answer->head + answer->size;
    size_t room = sizeof answer->head - answer->size;
    size_t seen = room ? (size_t)TRY(host_result(recv(fd, space, room, MSG_PEEK))) : 0;
    if (!seen)
        return -ECONNREFUSED;
    const char *blank = memmem(answer->head, answer->size + seen, "\r\n\r\n", 4);
    size_t wanted = blank ? (size_t)(blank + 4 - space) : seen;
    answer->size += (size_t)TRY(host_result(recv(fd, space, wanted, 0)));
    return blank ? status_of(answer->head) : -EAGAIN;
}
