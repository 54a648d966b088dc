#include "host/connector/worker/request.h"

#include "host/text/strings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A head whose lines end in a bare LF ends too, so that it is refused instead of awaited. */
size_t http_head_size(const char *data, size_t size)
{
    const char *end = data + size;
    for (const char *at = data; (at = memchr(at, '\n', (size_t)(end - at))) != NULL;) {
        const char *next = ++at;
        next += next < end && *next == '\r';
        if (next < end && *next == '\n')
            return (size_t)(next + 1 - data);
    }
    return 0;
}

int64_t http_length(const char *value)
{
    size_t digits = strspn(value, "0123456789");
    return digits && digits <= 18 && !value[digits] ? strtoll(value, NULL, 10) : -1;
}

static bool is_control(char byte)
{
    return iscntrl((unsigned char)byte) && byte != '\t';
}

/* NULL unless the line is free of control characters and ends in CRLF. */
static char *take_line(char **at, const char *end)
{
    char *line = *at, *stop = line;
    while (stop < end && !is_control(*stop))
        stop++;
    if (end - stop < 2 || stop[0] != '\r' || stop[1] != '\n')
        return NULL;
    *stop = '\0';
    *at = stop + 2;
    return line;
}

static const char *parse_request_line(struct http_request *request, char *line)
{
    request->method = strsep(&line, " ");
    request->target = strsep(&line, " ");
    if (!line || !is_http_token(request->method))
        return "the request line is malformed";
    request->old_version = !strcmp(line, "HTTP/1.0");
    return request->old_version || !strcmp(line, "HTTP/1.1") ? NULL : "the version must be HTTP/1.1";
}

static const char *parse_header(struct http_request *request, char *line)
{
    const char *name = strsep(&line, ":");
    if (!line || !is_http_token(name))
        return "a header is malformed";
    if (request->header_count == HEADERS_MAX)
        return "there are too many headers";
    const char *value = trim(line);
    request->headers[request->header_count++] = (struct http_header){name, value};

    bool length = !strcasecmp(name, "Content-Length"), coding = !strcasecmp(name, "Transfer-Encoding");
    if ((length || coding) && (request->has_length || request->chunked))
        return "the body's length is given twice";
    if (length) {
        int64_t size = http_length(value);
        if (size < 0)
            return "Content-Length is not a number";
        request->has_length = true;
        request->body = (struct body){.state = size ? BODY_PLAIN : BODY_DONE, .remaining = (uint64_t)size};
    } else if (coding) {
        if (strcasecmp(value, "chunked") != 0 || request->old_version)
            return "the only transfer encoding is HTTP/1.1's chunked";
        request->chunked = true;
        request->body.state = BODY_SIZE_START;
    } else if (!strcasecmp(name, "Expect")) {
        if (strcasecmp(value, "100-continue") != 0)
            return "the only expectation is 100-continue";
        request->expects_continue = !request->old_version;
    }
    return NULL;
}

static bool connection_lists(const struct http_request *request, const char *word)
{
    for (size_t i = 0; i < request->header_count; i++) {
        if (strcasecmp(request->headers[i].name, "Connection") != 0)
            continue;
        for (const char *at = request->headers[i].value; *at; at += strspn(at, ", \t")) {
            size_t length = strcspn(at, ", \t");
            if (!strncasecmp(at, word, length) && !word[length])
                return true;
            at += length;
        }
    }
    return false;
}

const char *http_request_parse(struct http_request *request, char *head, size_t size)
{
    *request = (struct http_request){0};
    const char *end = head + size;
    for (;;) {
        char *line = take_line(&head, end);
        if (!line)
            return "a line has a control character, or does not end in CRLF";
        if (request->method && !*line)
            break;
        const char *fault = request->method ? parse_header(request, line) : parse_request_line(request, line);
        if (fault)
            return fault;
    }
    request->last = request->old_version || connection_lists(request, "close");
    bool has_body = request->body.state != BODY_DONE;
    return has_body && !strcmp(request->method, "HEAD") ? "a HEAD request has no body" : NULL;
}

bool http_request_forwards(const struct http_request *request, const struct binding *binding,
                           const char *name)
{
    static const char *const overrides[] = {
        "X-HTTP-Method",
        "X-HTTP-Method-Override",
        "X-Method-Override",
        "X-Original-Method",
        "X-Original-URL",
        "X-Original-URI",
        "X-Rewrite-URL",
        "X-Original-Host",
        "X-Host",
        "X-HTTP-Host-Override",
        "Forwarded",
        "X-Forwarded-Host",
        "X-Forwarded-Server",
        "X-Forwarded-Method",
        "X-Forwarded-Prefix",
        "X-Forwarded-URI",
        "X-Forwarded-Proto",
        "X-Forwarded-Port",
        "X-Forwarded-For",
    };
    for (size_t i = 0; i < COUNT_OF(overrides); i++)
        if (header_names_match(name, overrides[i]))
            return false;
    return !header_is_reserved(name) && !header_names_match(name, binding->header) &&
           !connection_lists(request, name);
}

static int step_size(struct body *body, char byte)
{
    if (isxdigit((unsigned char)byte) && body->remaining < UINT64_MAX / 16) {
        body->remaining = body->remaining * 16 + strtoul((char[]){byte, '\0'}, NULL, 16);
        return BODY_SIZE;
    }
    if (body->state == BODY_SIZE_START)
        return -EPROTO;
    if (byte == ';')
        return BODY_EXTENSION;
    return byte == '\r' ? BODY_SIZE_END : -EPROTO;
}

static int skip_text(char byte, enum body_state within, enum body_state after_return)
{
    if (byte == '\r')
        return (int)after_return;
    return is_control(byte) ? -EPROTO : (int)within;
}

static int expect(char byte, char wanted, enum body_state next)
{
    return byte == wanted ? (int)next : -EPROTO;
}

/* The state after one byte of a chunked body's framing. Extensions and trailers are dropped. */
static int step(struct body *body, char byte)
{
    switch (body->state) {
    case BODY_EXTENSION:
        return skip_text(byte, BODY_EXTENSION, BODY_SIZE_END);
    case BODY_SIZE_END:
        return expect(byte, '\n', body->remaining ? BODY_CHUNK : BODY_TRAILER_START);
    case BODY_CHUNK_RETURN:
        return expect(byte, '\r', BODY_CHUNK_END);
    case BODY_CHUNK_END:
        return expect(byte, '\n', BODY_SIZE_START);
    case BODY_TRAILER_START:
        return skip_text(byte, BODY_TRAILER, BODY_LAST_END);
    case BODY_TRAILER:
        return skip_text(byte, BODY_TRAILER, BODY_TRAILER_END);
    case BODY_TRAILER_END:
        return expect(byte, '\n', BODY_TRAILER_START);
    case BODY_LAST_END:
        return expect(byte, '\n', BODY_DONE);
    default:
        return step_size(body, byte);
    }
}

long body_decode(struct body *body, const char **at, const char *end, char *out, size_t capacity)
{
    size_t given = 0;
    while (*at < end && body->state != BODY_DONE && given < capacity) {
        if (body->state != BODY_PLAIN && body->state != BODY_CHUNK) {
            if (++body->framing > HEAD_BYTES)
                return -EPROTO;
            body->state = (enum body_state)TRY(step(body, *(*at)++));
            continue;
        }
        size_t size = MIN(MIN((size_t)(end - *at), capacity - given), body->remaining);
        memcpy(out + given, *at, size);
        *at += size;
        given += size;
        body->framing = 0;
        body->remaining -= size;
        if (!body->remaining)
            body->state = body->state == BODY_PLAIN ? BODY_DONE : BODY_CHUNK_RETURN;
    }
    return (long)given;
}
