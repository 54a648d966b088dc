/* A binding is one connector's settings: the secret, where it may go, and for which requests. It is a flat
 * value, so it crosses a socket as it is. The rules here are pure functions. */
#pragma once

#include "base/egress.h"

#include <limits.h>

#define CONNECTOR_DOMAIN ".glovebox.internal"

enum { SECRET_BYTES = 8192 };

struct binding {
    char name[64];
    char host[EGRESS_NAME_BYTES];
    uint16_t port;
    char header[128], prefix[128], secret[SECRET_BYTES];
    char methods[256], paths[8192]; /* each item is followed by a space; empty allows any */
    char ca_file[PATH_MAX];         /* empty for the system's authorities */
};

/* True for a word that HTTP allows as a method or as a header's name. */
bool is_http_token(const char *text);

/* True for a header that frames or routes a message, which only the connector may set. */
bool header_is_reserved(const char *name);

/* Header names are compared as lenient servers do: in any case, and with '_' for '-'. */
bool header_names_match(const char *first, const char *second);

/* False for the methods that echo a request or open a tunnel, and for any not in capitals. */
bool method_is_usable(const char *method);

/* NULL if no server could take the request target for another path than it spells; otherwise what is wrong
 * with it. */
const char *target_fault(const char *target);

bool binding_allows_method(const struct binding *binding, const char *method);

/* `target` has no fault. Its query plays no part. */
bool binding_allows_path(const struct binding *binding, const char *target);
