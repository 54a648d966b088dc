/* The operator's HTTP proxy: its URL, and the CONNECT exchange. No message quotes the URL, which may hold a
 * password. */
#pragma once

#include "base/egress.h"
#include "host/egress/endpoint.h"

enum { PROXY_CREDENTIALS_MAX = 1536, PROXY_HEAD_MAX = 8192 };

struct proxy {
    char name[EGRESS_NAME_BYTES]; /* empty if the URL gave an address */
    struct endpoint endpoint;
    char credentials[PROXY_CREDENTIALS_MAX / 3 * 4 + 1]; /* in base 64, or empty */
};

/* What has come of the proxy's answer. It starts with a size of 0. */
struct proxy_answer {
    size_t size;
    char head[PROXY_HEAD_MAX];
};

/* NULL, or what is wrong with the URL. `proxy` is zeroed. */
const char *proxy_parse(const char *url, struct proxy *proxy);

/* Asks for a tunnel, on a socket that has just connected. */
int proxy_ask(const struct proxy *proxy, int fd, const char *name, uint16_t port);

/* The answer's HTTP status, -EAGAIN until it is whole, or another error. Reads nothing beyond its head. */
int proxy_read_answer(struct proxy_answer *answer, int fd);
