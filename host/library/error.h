/* Turns the host's failures into the library's. */
#pragma once

#include "host/library/glovebox.h"
#include "host/text/problem.h"

/* Gives `code`. `error` may be NULL, and the message is escaped. */
int error_set(glovebox_error *error, enum glovebox_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Passes on a result that is not negative. Otherwise its errno chooses the code. */
int error_from(glovebox_error *error, int result, const struct problem *problem);
