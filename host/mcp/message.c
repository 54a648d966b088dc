#include "host/mcp/message.h"

#include "base/utf8.h"
#include "host/mcp/memory.h"
#include "host/text/json.h"

#include <string.h>

#define META_KEY(name) "io.modelcontextprotocol/" name
#define LARGEST_EXACT_NUMBER 9007199254740991.0

/* Newest first. All but the first begin with `initialize`. */
static const char *const versions[] = {STATELESS_VERSION, "2025-11-25", "2025-06-18", "2025-03-26",
                                       "2024-11-05"};

const char *rpc_negotiate(const char *wanted)
{
    for (size_t i = 1; wanted && i < COUNT_OF(versions); i++)
        if (!strcmp(wanted, versions[i]))
            return versions[i];
    return versions[1];
}

cJSON *rpc_versions(void)
{
    return cJSON_CreateStringArray(versions, COUNT_OF(versions));
}

cJSON *rpc_server_info(void)
{
    cJSON *info = cJSON_CreateObject();
    cJSON_AddStringToObject(info, "name", "glovebox");
    cJSON_AddStringToObject(info, "version", GLOVEBOX_VERSION);
    return info;
}

struct rpc_id rpc_id_of(const cJSON *value)
{
    struct rpc_id id = {0};
    double number = cJSON_GetNumberValue(value);
    if (number >= -LARGEST_EXACT_NUMBER && number <= LARGEST_EXACT_NUMBER &&
        number == (double)(int64_t)number)
        snprintf(id.json, sizeof id.json, "%ld", (int64_t)number);
    AUTO_FREE char *quoted = cJSON_IsString(value) ? must_have(cJSON_PrintUnformatted(value)) : NULL;
    if (quoted && strlen(quoted) < sizeof id.json)
        snprintf(id.json, sizeof id.json, "%s", quoted);
    return id;
}

/* Why cJSON would pass on bad text, or cut a string short without a word; or NULL. A NUL follows `text`. */
static const char *find_bad_text(const char *text, size_t size)
{
    for (size_t at = 0, length; at < size; at += length) {
        uint32_t point;
        length = utf8_decode(text + at, size - at, &point);
        if (!length)
            return "the line is not UTF-8";
        if (point < ' ' && point != '\t' && point != '\r')
            return "the line holds a control character that is not escaped";
        if (point != '\\')
            continue;
        const char *escape = text + at + 1;
        if (starts_with(escape, "u0000"))
            return "a string may not hold U+0000; write such a file as base64";
        if (*escape == 'u' && strspn(escape + 1, "0123456789abcdefABCDEF") < 4)
            return "\\u needs four hexadecimal digits";
        length += *escape == '\\';
    }
    return NULL;
}

static struct rpc_message refused(struct rpc_message message, enum rpc_error error, const char *cause)
{
    message.method = NULL;
    message.error = error;
    message.cause = cause;
    return message;
}

/* With its id, the client's call fails at once instead of waiting for ever. */
static struct rpc_message unreadable(const struct line *line, enum rpc_error error, const char *cause)
{
    bool usable = !find_bad_text(line->outline, line->outline_size);
    AUTO_JSON outline = usable ? cJSON_ParseWithOpts(line->outline, NULL, true) : NULL;
    return refused((struct rpc_message){.id = rpc_id_of(member_of(outline, "id"))}, error, cause);
}

static struct rpc_message with_version(struct rpc_message message)
{
    const cJSON *meta = member_of(message.params, "_meta");
    if (!member_of(meta, META_KEY("protocolVersion")))
        return message;
    message.version = text_member(meta, META_KEY("protocolVersion"));
    if (!message.version)
        return refused(message, RPC_INVALID_PARAMS, "the protocol version in _meta must be a string");
    message.stateless = !strcmp(message.version, STATELESS_VERSION);
    if (!message.stateless && strcmp(rpc_negotiate(message.version), message.version) != 0)
        return refused(message, RPC_UNSUPPORTED_VERSION, "unsupported protocol version");
    if (message.stateless && !cJSON_IsObject(member_of(meta, META_KEY("clientCapabilities"))))
        return refused(message, RPC_INVALID_PARAMS, "_meta needs the object " META_KEY("clientCapabilities"));
    return message;
}

static struct rpc_message interpret(cJSON *tree)
{
    const cJSON *id = member_of(tree, "id"), *params = member_of(tree, "params");
    const char *protocol = text_member(tree, "jsonrpc");
    struct rpc_message message = {.tree = tree, .id = rpc_id_of(id), .method = text_member(tree, "method")};
    if (!cJSON_IsObject(tree))
        return refused(message, RPC_INVALID_REQUEST, "a message is one object; batches are not supported");
    if (!member_of(tree, "method") && (member_of(tree, "result") || member_of(tree, "error")))
        return message;
    if (!protocol || strcmp(protocol, "2.0") != 0 || !message.method)
        return refused(message, RPC_INVALID_REQUEST, "a request needs \"jsonrpc\": \"2.0\" and a method");
    if (id && !message.id.json[0])
        return refused(message, RPC_INVALID_REQUEST,
                       "an id is an integer below 2^53, or a string of up to 253 bytes");
    message.params = cJSON_IsObject(params) ? params : NULL;
    if (id && params && !message.params)
        return refused(message, RPC_INVALID_PARAMS, "params must be an object");
    return id ? with_version(message) : message;
}

struct rpc_message rpc_parse(const struct line *line)
{
    static const char *const faults[] = {
        [LINE_TOO_LONG] = "the line is longer than 16 MiB",
        [LINE_TOO_DEEP] = "the line is nested more than 64 levels deep",
        [LINE_TOO_MANY_VALUES] = "the line holds more than 10000 values",
    };
    if (line->fault)
        return unreadable(line, RPC_INVALID_REQUEST, faults[line->fault]);
    if (!line->text || strspn(line->text, " \t\r") == line->size)
        return (struct rpc_message){0};
    const char *cause = find_bad_text(line->text, line->size);
    cJSON *tree = cause ? NULL : cJSON_ParseWithOpts(line->text, NULL, true);
    return tree ? interpret(tree) : unreadable(line, RPC_PARSE_ERROR, cause ? cause : "the line is not JSON");
}

void rpc_free(struct rpc_message *message)
{
    cJSON_Delete(message->tree);
    *message = (struct rpc_message){0};
}

static char *answer_line(const struct rpc_message *request, const char *name, cJSON *value)
{
    AUTO_JSON answer = cJSON_CreateObject();
    cJSON_AddStringToObject(answer, "jsonrpc", "2.0");
    cJSON_AddRawToObject(answer, "id", request->id.json[0] ? request->id.json : "null");
    cJSON_AddItemToObject(answer, name, value);
    return must_have(json_print_line(answer));
}

char *rpc_result_line(const struct rpc_message *request, cJSON *result)
{
    if (request->stateless) {
        cJSON_AddStringToObject(result, "resultType", "complete");
        cJSON_AddItemToObject(cJSON_AddObjectToObject(result, "_meta"), META_KEY("serverInfo"),
                              rpc_server_info());
    }
    return answer_line(request, "result", result);
}

char *rpc_error_line(const struct rpc_message *request, enum rpc_error error, const char *cause)
{
    cJSON *body = cJSON_CreateObject();
    cJSON_AddNumberToObject(body, "code", error);
    json_add_text(body, "message", cause);
    if (error == RPC_UNSUPPORTED_VERSION) {
        cJSON *data = cJSON_AddObjectToObject(body, "data");
        cJSON_AddItemToObject(data, "supported", rpc_versions());
        cJSON_AddStringToObject(data, "requested", request->version);
    }
    return answer_line(request, "error", body);
}
