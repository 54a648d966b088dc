/* A JSON-RPC message from the client, and the answer to it. */
#pragma once

#include "host/mcp/lines.h"

#include <cjson/cJSON.h>

#define STATELESS_VERSION "2026-07-28"

enum rpc_error {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_NO_SUCH_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_UNSUPPORTED_VERSION = -32022,
};

/* An id as JSON, so that equal ids are equal strings. Empty if there is none. */
struct rpc_id {
    char json[256];
};

struct rpc_message {
    cJSON *tree; /* owns what the other members point to */
    struct rpc_id id;
    const char *method;  /* NULL for what needs no action: a blank line, a response or an error */
    const cJSON *params; /* an object, or NULL */
    const char *version; /* from _meta, or NULL */
    bool stateless;
    enum rpc_error error; /* if not 0, it is to be answered with this, and `cause` */
    const char *cause;
};

struct rpc_message rpc_parse(const struct line *line);
void rpc_free(struct rpc_message *message);

struct rpc_id rpc_id_of(const cJSON *value);

/* The revision to use with a client that sends `initialize` and asks for this one, which may be NULL. */
const char *rpc_negotiate(const char *wanted);

cJSON *rpc_versions(void);
cJSON *rpc_server_info(void);

/* Each gives a line for the caller to free. The first takes over `result`. */
char *rpc_result_line(const struct rpc_message *request, cJSON *result);
char *rpc_error_line(const struct rpc_message *request, enum rpc_error error, const char *cause);

static inline const cJSON *member_of(const cJSON *object, const char *name)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, name) : NULL;
}

/* NULL unless it is a string. */
static inline const char *text_member(const cJSON *object, const char *name)
{
    return cJSON_GetStringValue(member_of(object, name));
}
