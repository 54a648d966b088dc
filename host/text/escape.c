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

char *escape_json_controls(const char *json)
{
    size_t size = strlen(json);
    char *escaped = malloc(size * strlen("\\uNNNN") + 1);
    if (!escaped)
        return NULL;
    char *end = escaped;
    for (size_t at = 0, length; at < size; at += length) {
        uint32_t point;
        length = utf8_decode(json + at, size - at, &point);
        if (length && utf8_is_control(point)) {
            end += sprintf(end, "\\u%04x", point);
        } else {
            length = MAX(length, 1);
            end = mempcpy(end, json + at, length);
        }
    }
    *end = '\0';
    return escaped;
}

char *copy_as_text(char *end, const char *bytes, size_t size)
{
    for (size_t at = 0, length; at < size; at += MAX(length, 1)) {
        uint32_t point;
        length = utf8_decode(bytes + at, size - at, &point);
        end = length && point ? mempcpy(end, bytes + at, length) : stpcpy(end, REPLACEMENT_CHARACTER);
    }
    *end = '\0';
    return end;
}
