/* Which real addresses an allowed name may lead to. These are pure functions. */
#pragma once

#include "base/macros.h"

#include <netinet/in.h>

/* An IPv4 address is given in its mapped form. NULL for an ordinary public address; otherwise what it is,
 * such as "loopback" or "private". An IPv6 address that embeds an IPv4 one is judged by that too. */
const char *address_forbidden(const struct in6_addr *address);
