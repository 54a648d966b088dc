#include "host/policy/name.h"

#include "host/policy/policy.h"

#include <ctype.h>
#include <string.h>

enum { LABEL_MAX = 63 };

static size_t without_final_dot(const char *text, size_t length)
{
    return length - (length && text[length - 1] == '.');
}

bool name_is_numeric(const char *text, size_t length)
{
    length = without_final_dot(text, length);
    size_t at = length;
    while (at && text[at - 1] != '.')
        at--;
    if (at == length)
        return false;
    bool hexadecimal = length - at >= 2 && !strncasecmp(text + at, "0x", 2);
    for (at += hexadecimal ? 2 : 0; at < length; at++)
        if (!(hexadecimal ? isxdigit((uint8_t)text[at]) : isdigit((uint8_t)text[at])))
            return false;
    return true;
}

const char *name_fault(const char *text, size_t length)
{
    if (name_is_numeric(text, length))
        return "it ends in a number";
    length = without_final_dot(text, length);
    if (!length)
        return "the name is missing";
    if (length >= EGRESS_NAME_BYTES)
        return "a name has at most 253 characters";
    size_t label = 0;
    for (size_t at = 0; at < length; at++) {
        uint8_t byte = text[at];
        if (byte == '.' && (!label || at == length - 1))
            return "it has a stray dot";
        if (byte >= 0x80 || !(isalnum(byte) || byte == '-' || byte == '_' || byte == '.'))
            return "a name has only letters, digits, hyphens, underscores and dots";
        label = byte == '.' ? 0 : label + 1;
        if (label > LABEL_MAX)
            return "a name has at most 63 characters between dots";
    }
    return NULL;
}

bool name_normalise(const char *text, size_t length, char name[EGRESS_NAME_BYTES])
{
    if (name_fault(text, length))
        return false;
    length = without_final_dot(text, length);
    for (size_t at = 0; at < length; at++)
        name[at] = text[at] >= 'A' && text[at] <= 'Z' ? text[at] - 'A' + 'a' : text[at];
    name[length] = '\0';
    return true;
}

uint16_t port_from_text(const char *text, size_t length)
{
    unsigned port = 0;
    for (size_t at = 0; at < length; at++) {
        if (!isdigit((uint8_t)text[at]))
            return 0;
        port = port * 10 + (text[at] - '0');
        if (port > UINT16_MAX)
            return 0;
    }
    return port;
}
