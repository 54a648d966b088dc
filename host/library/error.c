#include "host/library/error.h"

#include "base/scope.h"
#include "host/text/escape.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *glovebox_version(void)
{
    return GLOVEBOX_VERSION;
}

void glovebox_free(void *text)
{
    free(text);
}

int error_set(glovebox_error *error, enum glovebox_code code, const char *format, ...)
{
    if (!error)
        return code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    AUTO_FREE char *escaped = escape_text(error->message, ESCAPE_FOR_TERMINAL);
    const char *message = escaped ? escaped : "out of memory";
    size_t length = strnlen(message, sizeof error->message - 1);
    while ((message[length] & 0xc0) == 0x80)
        length--;
    *(char *)mempcpy(error->message, message, length) = '\0';
    error->number = 0;
    return error->code = code;
}

static enum glovebox_code code_for(int error)
{
    switch (error) {
    case EINVAL:
    case EACCES:
        return GLOVEBOX_INVALID;
    case ENOENT:
    case ESRCH:
        return GLOVEBOX_NOT_FOUND;
    case EEXIST:
        return GLOVEBOX_EXISTS;
    case EBUSY:
    case EAGAIN:
    case ETIMEDOUT:
        return GLOVEBOX_BUSY;
    case EBADMSG:
        return GLOVEBOX_DAMAGED;
    case ESHUTDOWN:
        return GLOVEBOX_PAUSED;
    default:
        return GLOVEBOX_FAILED;
    }
}

int error_from(glovebox_error *error, int result, const struct problem *problem)
{
    if (result >= 0)
        return result;
    return error_set(error, code_for(-result), "%s", problem->status ? problem->message : strerror(-result));
}
