/* Linux's names for the numbers that calls take, for --trace. */
#pragma once

#include "base/macros.h"

/* It applies to a value whose bits under `mask` equal `value`. A list ends with a NULL name. */
struct constant {
    const char *name;
    uint32_t value, mask;
};

/* NULL for an argument that has no names. */
const struct constant *constants_for(long syscall, size_t argument);
