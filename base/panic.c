#include "base/panic.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void (*panic_handler)(const char *message);

void panic_set_handler(void (*handler)(const char *message))
{
    panic_handler = handler;
}

void panic(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (panic_handler)
        panic_handler(message);
    else
        (void)fprintf(stderr, "glovebox: internal error: %s\n", message);
    abort();
}
