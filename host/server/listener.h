/* The server's listening socket. */
#pragma once

#include "host/text/problem.h"

struct listener {
    int socket;
    bool is_loopback;
    char url[128];
};

/* `text` is ADDR:PORT, with an IPv6 address in brackets. Port 0 takes any that is free. */
int listener_open(struct listener *listener, const char *text, struct problem *problem);
