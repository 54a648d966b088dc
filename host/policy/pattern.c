/* Reads a rule's pattern, and tells the usual mistakes apart so that each message can show the way out. */
#include "host/policy/name.h"
#include "host/policy/policy.h"
#include "host/policy/rule.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

bool pattern_matches(const char *pattern, const char *name)
{
    return pattern[0] == '*' ? ends_with(name, pattern + 1) : !strcmp(name, pattern);
}

const char *without_secrets(const char *text)
{
    return strpbrk(text + (text[0] == '@'), "@/?") ? "..." : text;
}

/* The length of the IPv4 or IPv6 address that comes before any port, zone or prefix length, or 0. */
static size_t address_length(const char *text)
{
    char bare[INET6_ADDRSTRLEN];
    struct in6_addr address;
    const char *start = text + (text[0] == '[');
    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(start, "]%/"), start);
    if (inet_pton(AF_INET6, bare, &address) == 1)
        return (size_t)(start - text) + strlen(bare) + (start[strlen(bare)] == ']');
    return name_is_numeric(text, strcspn(text, ":/")) ? strcspn(text, ":/") : 0;
}

static int refuse_address(const char *text, const char *place, struct problem *problem)
{
    return PROBLEM(problem,
                   "%s: a rule takes a name, not an address such as '%.*s'; allow a name, and pin it to the "
                   "address with --resolve NAME=ADDRESS",
                   place, (int)MIN(address_length(text), 300), text);
}

static int refuse_url(const char *text, const char *place, struct problem *problem)
{
    const char *scheme_end = strstr(text, "://");
    const char *host = scheme_end ? scheme_end + 3 : text;
    const char *end = host + strcspn(host, "/?#");
    const char *at_sign = strrchr(host, '@');
    char name[EGRESS_NAME_BYTES], port[8] = "";

    /* With an @ further on, what looks like the host may be part of a password. */
    bool certain = !at_sign || at_sign < end;
    if (certain && at_sign)
        host = at_sign + 1;
    if (certain && address_length(host))
        return refuse_address(host, place, problem);
    const char *colon = certain ? memchr(host, ':', end - host) : NULL;
    uint16_t number = colon ? port_from_text(colon + 1, end - colon - 1) : 0;
    if (!certain || (colon && !number) || !name_normalise(host, (colon ? colon : end) - host, name))
        strcpy(name, "example.com");
    else if (number)
        snprintf(port, sizeof port, ":%u", number);
    return PROBLEM(problem, "%s: a rule takes a host name, not a URL; write it as %s%s", place, name, port);
}

static int refuse_other_forms(const char *text, const char *place, struct problem *problem)
{
    if (!text[0])
        return PROBLEM(problem, "%s: the name is empty; write one such as example.com", place);
    if (strstr(text, "://"))
        return refuse_url(text, place, problem);
    if (strpbrk(text, ",;"))
        return PROBLEM(problem, "%s: a rule takes one name, not a list; give each its own rule", place);
    if (text[0] == '@')
        return PROBLEM(problem, "%s: a preset is not a domain; write it as {\"include\": \"pypi\"}", place);
    if (strpbrk(text, "@/?"))
        return refuse_url(text, place, problem);
    if (address_length(text))
        return refuse_address(text, place, problem);
    for (const char *at = text; *at; at++)
        if ((uint8_t)*at >= 0x80)
            return PROBLEM(problem,
                           "%s: '%.300s' is not ASCII; write an international name in its xn-- form, such as "
                           "xn--bcher-kva.example",
                           place, text);
    if (text[0] == '.' && !name_fault(text + 1, strcspn(text + 1, ":")))
        return PROBLEM(problem, "%s: '%.300s' starts with a dot; for subdomains write *%.300s", place, text,
                       text);
    return 0;
}

int pattern_parse(const char *text, char pattern[PATTERN_BYTES], uint16_t *port, const char *place,
                  struct problem *problem)
{
    TRY(refuse_other_forms(text, place, problem));
    size_t length = strcspn(text, ":");
    *port = text[length] ? port_from_text(text + length + 1, strlen(text + length + 1)) : 0;
    if (text[length] && !*port)
        return PROBLEM(problem, "%s: the port after '%.*s:' must be a number from 1 to 65535", place,
                       (int)MIN(length, 300), text);
    if (length == 1 && text[0] == '*') {
        strcpy(pattern, "*");
        return 0;
    }
    size_t prefix = starts_with(text, "*.") ? 2 : 0;
    if (strchr(text + prefix, '*'))
        return PROBLEM(problem, "%s: in '%.300s', * must stand alone or start the name, as in *.example.com",
                       place, text);
    memcpy(pattern, text, prefix);
    if (!name_normalise(text + prefix, length - prefix, pattern + prefix))
        return PROBLEM(problem, "%s: '%.300s' is not a host name: %s", place, text,
                       name_fault(text + prefix, length - prefix));
    return 0;
}
