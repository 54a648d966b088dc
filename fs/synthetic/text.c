#include "fs/synthetic.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_CAPACITY = 256 };

/* Makes room for `size` more bytes and a NUL. */
static bool reserve(struct synthetic_text *text, size_t size)
{
    if (text->failed || size < text->capacity - text->size)
        return !text->failed;
    size_t capacity = MAX(2 * text->capacity, text->size + size + FIRST_CAPACITY);
    char *data = ledger_realloc(text->ledger, text->data, capacity);
    text->failed = !data;
    if (data) {
        text->data = data;
        text->capacity = capacity;
    }
    return data != NULL;
}

void synthetic_append(struct synthetic_text *text, const void *data, size_t size)
{
    if (!size || !reserve(text, size))
        return;
    memcpy(text->data + text->size, data, size);
    text->size += size;
}

void synthetic_print(struct synthetic_text *text, const char *format, ...)
{
    for (size_t size = 0; reserve(text, size);) {
        size_t room = text->capacity - text->size;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(text->data + text->size, room, format, arguments);
        va_end(arguments);
        size = (size_t)MAX(length, 0);
        if (size < room) {
            text->size += size;
            return;
        }
    }
}
