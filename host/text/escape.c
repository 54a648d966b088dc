#include "host/text/escape.h"

#include "base/macros.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The length of the UTF-8 sequence at `text`, or 0 if there is none. */
static size_t decode(const unsigned char *text, uint32_t *point)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *point = text[0];
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 0;
    size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    *point &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point < least[length] || *point > 0x10ffff || surrogate ? 0 : length;
}

static bool disturbs_terminal(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point <= 0x9f) || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

char *escape_text(const char *text, enum escape_mode mode)
{
    char *escaped = malloc(strlen(text) * strlen("\\xNN") + 1);
    if (!escaped)
        return NULL;
    char *end = escaped;
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        uint32_t point;
        size_t length = decode(next, &point);
        if (!length || (mode == ESCAPE_FOR_TERMINAL && disturbs_terminal(point))) {
            end += sprintf(end, "\\x%02x", *next++);
        } else {
            end = mempcpy(end, next, length);
            next += length;
        }
    }
    *end = '\0';
    return escaped;
}
