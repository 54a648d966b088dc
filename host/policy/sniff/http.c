#include "host/policy/sniff/http.h"

#include "host/policy/name.h"
#include "host/text/strings.h"

#include <ctype.h>
#include <string.h>

static size_t token_length(const char *text)
{
    size_t length = 0;
    while (is_token_byte(text[length]))
        length++;
    return length;
}

/* The end of the number that starts the text, or NULL if there is none or it is absurdly large. */
static const char *read_number(const char *text, unsigned base, uint64_t *value)
{
    const char *at = text;
    for (*value = 0; base == 16 ? isxdigit((uint8_t)*at) : isdigit((uint8_t)*at); at++) {
        if (*value >> 56)
            return NULL;
        *value = *value * base + (*at <= '9' ? *at - '0' : (*at | 0x20) - 'a' + 10);
    }
    return at == text ? NULL : at;
}

/* With anything but a port after the colon, the whole is judged, and is no name. */
static int judge_authority(struct scan *scan, const char *text, size_t length)
{
    const char *colon = memchr(text, ':', length);
    size_t digits = colon ? length - (colon + 1 - text) : 0;
    if (colon && (!digits || port_from_text(colon + 1, digits)))
        length = colon - text;
    return scan_judge(scan, text, length);
}

static int judge_target(const struct http_request *request, struct scan *scan, const char *target)
{
    if (request->connect)
        return judge_authority(scan, target, strlen(target));
    if (target[0] == '/' || !strcmp(target, "*"))
        return 0;
    size_t scheme = token_length(target);
    if (!scheme || !starts_with(target + scheme, "://"))
        return scan_refuse(scan, "a malformed HTTP request target");
    const char *authority = target + scheme + 3;
    return judge_authority(scan, authority, strcspn(authority, "/?"));
}

static int read_request_line(struct http_request *request, struct scan *scan, char *line)
{
    if (!line[0])
        return 0;
    size_t method = token_length(line);
    char *version = method && line[method] == ' ' ? strchr(line + method + 1, ' ') : NULL;
    if (!version || strchr(line, '\t'))
        return scan_refuse(scan, "a malformed HTTP request line");
    *version++ = '\0';
    if (starts_with(version, "HTTP/2"))
        return scan_refuse(scan, "HTTP/2 without TLS");
    request->old_version = !strcmp(version, "HTTP/1.0");
    if (!request->old_version && strcmp(version, "HTTP/1.1") != 0)
        return scan_refuse(scan, "a malformed HTTP request line");
    request->connect = !strncasecmp(line, "CONNECT ", method + 1);
    request->stage = HTTP_HEADERS;
    return judge_target(request, scan, line + method + 1);
}

static int read_host(struct http_request *request, struct scan *scan, const char *value)
{
    TRY(judge_authority(scan, value, strlen(value)));
    if (request->has_host)
        return scan_refuse(scan, "two Host headers");
    request->has_host = true;
    return 0;
}

static int read_length(struct http_request *request, struct scan *scan, const char *value)
{
    const char *end = read_number(value, 10, &request->remaining);
    if (!end || *end)
        return scan_refuse(scan, "a malformed Content-Length");
    if (request->has_length || request->chunked)
        return scan_refuse(scan, "conflicting HTTP body lengths");
    request->has_length = true;
    return 0;
}

static int read_encoding(struct http_request *request, struct scan *scan, const char *value)
{
    if (strcasecmp(value, "chunked") != 0 || request->old_version)
        return scan_refuse(scan, "an unsupported Transfer-Encoding");
    if (request->has_length || request->chunked)
        return scan_refuse(scan, "conflicting HTTP body lengths");
    request->chunked = true;
    return 0;
}

static int read_upgrade(struct http_request *request, struct scan *scan, const char *value)
{
    request->upgrade = true;
    return 0;
}

static int read_header(struct http_request *request, struct scan *scan, char *line)
{
    static const struct {
        const char *name;
        int (*read)(struct http_request *, struct scan *, const char *value);
    } headers[] = {
        {"host", read_host},
        {"content-length", read_length},
        {"transfer-encoding", read_encoding},
        {"upgrade", read_upgrade},
    };
    if (line[0] == ' ' || line[0] == '\t')
        return scan_refuse(scan, "a folded HTTP header");
    size_t length = token_length(line);
    if (!length || line[length] != ':')
        return scan_refuse(scan, "a malformed HTTP header");
    line[length] = '\0';
    for (size_t index = 0; index < COUNT_OF(headers); index++) {
        if (strcasecmp(line, headers[index].name) != 0)
            continue;
        if (request->stage == HTTP_TRAILERS)
            return scan_refuse(scan, "a header that may not be an HTTP trailer");
        return headers[index].read(request, scan, trim(line + length + 1));
    }
    return 0;
}

static int end_request(struct http_request *request, struct scan *scan)
{
    if (request->connect || request->upgrade) {
        scan->protocol = SCAN_OPENING;
        scan->switched = true;
    }
    *request = (struct http_request){0};
    return 0;
}

static int end_head(struct http_request *request, struct scan *scan)
{
    if (!request->has_host && !request->old_version)
        return scan_refuse(scan, "an HTTP/1.1 request with no Host");
    if (!request->chunked && !request->remaining)
        return end_request(request, scan);
    if (request->connect)
        return scan_refuse(scan, "a CONNECT request with a body");
    request->stage = request->chunked ? HTTP_CHUNK_SIZE : HTTP_BODY;
    return 0;
}

static int read_chunk_size(struct http_request *request, struct scan *scan, const char *line)
{
    const char *end = read_number(line, 16, &request->remaining);
    if (!end || (*end && *end != ';'))
        return scan_refuse(scan, "a malformed HTTP chunk");
    request->stage = request->remaining ? HTTP_CHUNK : HTTP_TRAILERS;
    return 0;
}

static int end_line(struct http_request *request, struct scan *scan, char *line)
{
    switch (request->stage) {
    case HTTP_REQUEST_LINE:
        return read_request_line(request, scan, line);
    case HTTP_HEADERS:
        return line[0] ? read_header(request, scan, line) : end_head(request, scan);
    case HTTP_CHUNK_SIZE:
        return read_chunk_size(request, scan, line);
    case HTTP_TRAILERS:
        return line[0] ? read_header(request, scan, line) : end_request(request, scan);
    default:
        request->stage = HTTP_CHUNK_SIZE;
        return 0;
    }
}

/* The lines around chunks pass as they come, so a byte that could end one early is refused on sight. */
static int check_line_byte(const struct http *http, struct scan *scan, uint8_t previous, uint8_t byte)
{
    if (previous == '\r')
        return byte == '\n' ? 0 : scan_refuse(scan, "a bare CR in an HTTP request");
    if (byte == '\n')
        return scan_refuse(scan, "a bare LF in an HTTP request");
    if (byte == '\r')
        return 0;
    if (http->request.stage == HTTP_CHUNK_END)
        return scan_refuse(scan, "a malformed HTTP chunk");
    return byte < ' ' && byte != '\t' ? scan_refuse(scan, "a control character in an HTTP request") : 0;
}

static long read_line(struct http *http, struct scan *scan, const char *data, size_t size)
{
    struct buffer *line = &http->line;
    uint8_t last = line->size ? line->bytes[line->size - 1] : 0;
    size_t used = 0;
    while (used < size && last != '\n') {
        if (line->size + used >= SCAN_HOLD_MAX)
            return scan_refuse(scan, "an oversized HTTP request head");
        TRY(check_line_byte(http, scan, last, data[used]));
        last = data[used++];
    }
    TRY(scan_keep(scan, line, data, used));
    if (last == '\n') {
        line->bytes[line->size - 2] = '\0';
        line->size = 0;
        TRY(end_line(&http->request, scan, line->bytes));
    }
    return (long)used;
}

static long read_body(struct http_request *request, struct scan *scan, size_t size)
{
    size_t used = MIN(size, request->remaining);
    request->remaining -= used;
    if (!request->remaining && request->stage == HTTP_CHUNK)
        request->stage = HTTP_CHUNK_END;
    else if (!request->remaining)
        end_request(request, scan);
    return (long)used;
}

long http_read(struct http *http, struct scan *scan, const char *data, size_t size)
{
    struct http_request *request = &http->request;
    bool body = request->stage == HTTP_BODY || request->stage == HTTP_CHUNK;
    long used = body ? read_body(request, scan, size) : read_line(http, scan, data, size);
    bool judged_by_line = request->stage == HTTP_REQUEST_LINE || request->stage == HTTP_TRAILERS;
    scan->holding = request->stage == HTTP_HEADERS || (judged_by_line && http->line.size);
    return used;
}
