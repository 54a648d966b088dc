#include "host/connector/binding.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool is_http_token(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("!#$%&'*+-.^_`|~", *at))
            return false;
    return *text != '\0';
}

static int folded(char letter)
{
    return letter == '_' ? '-' : tolower((unsigned char)letter);
}

bool header_names_match(const char *first, const char *second)
{
    for (; folded(*first) == folded(*second); first++, second++)
        if (!*first)
            return true;
    return false;
}

bool header_is_reserved(const char *name)
{
    static const char *const reserved[] = {
        "Host",    "Content-Length",  "Transfer-Encoding", "Connection",         "Keep-Alive",
        "TE",      "Trailer",         "Upgrade",           "HTTP2-Settings",     "Expect",
        "Alt-Svc", "Accept-Encoding", "Proxy-Connection",  "Proxy-Authenticate", "Proxy-Authorization",
    };
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (header_names_match(name, reserved[i]))
            return true;
    return false;
}

bool method_is_usable(const char *method)
{
    return *method && !method[strspn(method, CAPITALS "-")] && strcmp(method, "TRACE") != 0 &&
           strcmp(method, "TRACK") != 0 && strcmp(method, "CONNECT") != 0;
}

/* The byte that the escape at `at` stands for, or -1. */
static int escaped_byte(const char *at)
{
    if (!isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]))
        return -1;
    return (int)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
}

/* Some servers drop the spaces and further dots that end a segment, so those make a dot segment too. */
static const char *segment_fault(const char *segment, size_t length)
{
    bool only_dots = length > 0;
    for (size_t i = 0; i < length; i++) {
        int byte = (unsigned char)segment[i];
        if (byte == '%') {
            byte = escaped_byte(segment + i);
            i += 2;
        }
        if (byte < ' ' || byte == 0x7f || byte == 0xc0 || byte == 0xc1)
            return "has a malformed escape or an escaped control character";
        if (strchr("/\\;%?#", byte))
            return "has a backslash, a semicolon or an escaped delimiter";
        only_dots &= byte == '.' || byte == ' ';
    }
    return only_dots ? "has a dot segment" : NULL;
}

const char *target_fault(const char *target)
{
    if (*target != '/')
        return "does not start with a slash";
    for (const unsigned char *at = (const unsigned char *)target; *at; at++)
        if (*at <= ' ' || *at >= 0x7f || *at == '#')
            return "has a character that must be escaped";
    for (const char *at = target; *at == '/';) {
        size_t length = strcspn(++at, "/?");
        if (*at == '/')
            return "has an empty segment";
        const char *fault = segment_fault(at, length);
        if (fault)
            return fault;
        at += length;
    }
    return NULL;
}

static bool list_matches(const char *list, const char *text, size_t length)
{
    for (const char *item = list; *item;) {
        size_t size = strcspn(item, " ");
        bool open_ended = item[size - 1] == '*';
        if ((open_ended ? length >= size - 1 : length == size) && !memcmp(item, text, size - open_ended))
            return true;
        item += size + 1;
    }
    return !*list;
}

bool binding_allows_method(const struct binding *binding, const char *method)
{
    return method_is_usable(method) && list_matches(binding->methods, method, strlen(method));
}

bool binding_allows_path(const struct binding *binding, const char *target)
{
    return list_matches(binding->paths, target, strcspn(target, "?"));
}
