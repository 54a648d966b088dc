#include "host/text/escape.h"

#include "base/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *escape_text(const char *text, enum escape_mode mode)
{
    char *escaped = malloc(strlen(text) * strlen("\\xNN") + 1);
    if (!escaped)
        return NULL;
    char *end = escaped;
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        uint32_t point;
        size_t length = utf8_decode((const char *)next, strnlen((const char *)next, sizeof point), &point);
        if (!length || (mode == ESCAPE_FOR_TERMINAL && utf8_is_control(point))) {
            end += sprintf(end, "\\x%02x", *next++);
        } else {
            end = mempcpy(end, next, length);
            next += length;
        }
    }
    *end = '\0';
    return escaped;
}
