#include "host/text/strings.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int strings_add(struct strings *list, const char *format, ...)
{
    if (list->count == list->capacity) {
        size_t capacity = MAX(2 * list->capacity, 16);
        char **items = reallocarray(list->items, capacity, sizeof *items);
        if (!items)
            return -ENOMEM;
        list->items = items;
        list->capacity = capacity;
    }
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&list->items[list->count], format, arguments);
    va_end(arguments);
    if (length < 0)
        return -ENOMEM;
    list->count++;
    return 0;
}

void strings_remove(struct strings *list, size_t index)
{
    free(list->items[index]);
    memmove(list->items + index, list->items + index + 1, (--list->count - index) * sizeof *list->items);
}

static int compare(const void *first, const void *second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}

void strings_sort(struct strings *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare);
}

void strings_free(struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

char *trim(char *text)
{
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}
