/* One TCP connection of the guest's: its link, its upstream, and the checks on what it sends. It belongs to
 * the gateway, and frees itself when it ends.
 *
 * Each way of making one gives the sentry's end of the link for the caller to close, or a negative errno.
 * The caller has checked the policy. */
#pragma once

#include "host/egress/gateway.h"

int connection_dial(struct gateway *gateway, const char *name, uint16_t port);
int connection_to_connector(struct gateway *gateway, const char *name, uint16_t port);

/* For a client of a published port. It takes the socket, even on failure. */
int connection_accept(struct gateway *gateway, int client, uint16_t host_port);

/* Resets those that the policy in force does not allow. */
void connections_review(struct gateway *gateway);

void connections_reset(struct gateway *gateway);
