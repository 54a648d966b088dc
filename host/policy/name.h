/* The spelling of host names and ports, the same in rules and in traffic. */
#pragma once

#include "base/macros.h"

/* Why the text is not a host name, or NULL if it is one. A final dot is accepted. */
const char *name_fault(const char *text, size_t length);

/* True if it ends in a number, as an IPv4 address does in every spelling and no host name does. */
bool name_is_numeric(const char *text, size_t length);

/* From 1 to 65535, or 0 if the text is not a port. */
uint16_t port_from_text(const char *text, size_t length);
