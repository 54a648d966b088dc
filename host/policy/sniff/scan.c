#include "host/policy/sniff/scan.h"

#include "host/policy/policy.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int scan_refuse(struct scan *scan, const char *offence)
{
    snprintf(scan->offence, sizeof scan->offence, "%s", offence);
    return -1;
}

int scan_judge(struct scan *scan, const char *text, size_t length)
{
    char name[EGRESS_NAME_BYTES];
    if (name_normalise(text, length, name))
        return scan->allowed(scan->state, name) ? 0 : scan_refuse(scan, name);
    if (!length || memchr(text, '\0', length) || memchr(text, '@', length))
        return scan_refuse(scan, "a malformed host name");
    snprintf(scan->offence, sizeof scan->offence, "%.*s", (int)MIN(length, sizeof name - 1), text);
    return -1;
}

int scan_keep(struct scan *scan, struct buffer *buffer, const char *data, size_t size)
{
    if (!size)
        return 0;
    if (size > buffer->capacity - buffer->size) {
        size_t capacity = MAX(MAX(buffer->size + size, 256), buffer->capacity * 2);
        char *bytes = realloc(buffer->bytes, capacity);
        if (!bytes)
            return scan_refuse(scan, "no memory to check the traffic");
        buffer->bytes = bytes;
        buffer->capacity = capacity;
    }
    memcpy(buffer->bytes + buffer->size, data, size);
    buffer->size += size;
    return 0;
}

bool is_token_byte(uint8_t byte)
{
    return byte && byte < 0x80 && (isalnum(byte) || strchr("!#$%&'*+-.^_`|~", byte));
}
