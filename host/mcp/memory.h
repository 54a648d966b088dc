/* Everything that the server holds is bounded. If even that is refused it stops, and its sandboxes go with
 * it, rather than send an answer with a part missing. */
#pragma once

#include "base/outcome.h"
#include "base/scope.h"
#include "host/text/json.h"

#include <stdio.h>

static inline void *must_have(void *memory)
{
    if (memory)
        return memory;
    fputs("glovebox: out of memory\n", stderr);
    _exit(STATUS_FAILED);
}

static inline void *must_allocate(size_t size)
{
    return must_have(malloc(size ? size : 1));
}
