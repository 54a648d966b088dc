/* A mutex that is held to the end of a scope. */
#pragma once

#include "base/macros.h"

#include <pthread.h>

static inline pthread_mutex_t *lock_take(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void lock_release(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

#define HOLD(mutex) CLEANUP(lock_release) __attribute__((unused)) pthread_mutex_t *held_ = lock_take(mutex)
