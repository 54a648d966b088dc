/* Hands out the numbers below a limit, reusing the most recently returned first. */
#pragma once

#include "platform/host/state.h"

#include <stdlib.h>

static inline int pool_init(struct pool *pool, unsigned limit)
{
    *pool = (struct pool){.free = reallocarray(NULL, limit, sizeof *pool->free), .limit = limit};
    return pool->free ? 0 : -ENOMEM;
}

static inline int pool_take(struct pool *pool)
{
    if (pool->free_count)
        return (int)pool->free[--pool->free_count];
    return pool->used < pool->limit ? (int)pool->used++ : -EAGAIN;
}

static inline void pool_return(struct pool *pool, unsigned index)
{
    pool->free[pool->free_count++] = index;
}
