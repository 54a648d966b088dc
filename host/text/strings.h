/* A list of strings that grows. A zeroed list is empty. It owns its strings. */
#pragma once

#include "base/macros.h"

struct strings {
    char **items;
    size_t count, capacity;
};

/* 0 or -ENOMEM. */
int strings_add(struct strings *list, const char *format, ...) __attribute__((format(printf, 2, 3)));

void strings_remove(struct strings *list, size_t index);
void strings_sort(struct strings *list);
void strings_free(struct strings *list);

static inline bool starts_with(const char *text, const char *prefix)
{
    return !__builtin_strncmp(text, prefix, __builtin_strlen(prefix));
}

bool ends_with(const char *text, const char *suffix);

/* Cuts the white space from both ends, in place. */
char *trim(char *text);
