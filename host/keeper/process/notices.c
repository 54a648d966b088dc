#include "base/scope.h"
#include "host/keeper/process/keeper.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_NOTICES = 16, NOTICE_BYTES = 2048 };

static void add(struct strings *notices, const char *text)
{
    for (size_t i = 0; i < notices->count; i++)
        if (!strcmp(notices->items[i], text))
            return;
    if (notices->count == MAX_NOTICES)
        strings_remove(notices, 0);
    strings_add(notices, "%.*s", NOTICE_BYTES - 1, text);
}

void notices_load(struct keeper *keeper)
{
    AUTO_FREE char *text = NULL;
    if (store_read(keeper->place.folder, NOTICES_FILE, &text) < 0)
        return;
    char *rest;
    for (const char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        add(&keeper->notices, line);
}

void notice(struct keeper *keeper, const char *format, ...)
{
    static char lines[MAX_NOTICES * NOTICE_BYTES + 1];
    char text[NOTICE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *newline = text; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    add(&keeper->notices, text);

    char *end = lines;
    for (size_t i = 0; i < keeper->notices.count; i++)
        end = stpcpy(stpcpy(end, keeper->notices.items[i]), "\n");
    *end = '\0';
    store_write(keeper->place.folder, NOTICES_FILE, lines, false);
}

void notices_clear(struct keeper *keeper)
{
    if (!keeper->notices.count)
        return;
    strings_free(&keeper->notices);
    keeper->notices = (struct strings){0};
    unlinkat(keeper->place.folder, NOTICES_FILE, 0);
}
