/* Reference counts. The sentry has one thread, so they are plain integers. */
#pragma once

#include "base/macros.h"
#include "base/panic.h"

struct refcount {
    uint64_t count;
};

#define REFCOUNT_ONE ((struct refcount){1})

static inline void refcount_get(struct refcount *refs)
{
    ASSERT(refs->count > 0);
    refs->count++;
}

/* True when the last reference has gone. */
static inline bool refcount_put(struct refcount *refs)
{
    ASSERT(refs->count > 0);
    return --refs->count == 0;
}
