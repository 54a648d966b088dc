/* Questions for the broker, which answers at once. Nothing is remembered, because the policy is live.
 * A name is in lower case and shorter than EGRESS_NAME_BYTES. */
#pragma once

#include "net/state.h"

/* 1 if the name is allowed, 0 if it is not, or an error if the broker could not be asked. */
int broker_allows(struct net *net, const char *name);

/* A link, which the caller owns, or the error for the guest's connect. */
int broker_dial(struct net *net, const char *name, uint16_t port);
