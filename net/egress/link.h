/* Links join a guest's TCP sockets to the broker; see base/egress.h. Each is a far end that moves bytes
 * between its socket and a host descriptor, and waits on that descriptor only once the sandbox has ended. */
#pragma once

#include "net/inet/tcp.h"

/* Asks the broker to dial. On success the client has a peer, which later establishes or fails it. */
int link_dial(struct tcp_socket *client, const char *name, uint16_t port);

/* The callback of the watch on the channel of arrivals. */
void link_take_arrival(struct watch *watch, short events);
