/* Time in nanoseconds. A deadline is a reading of the monotonic clock. */
#pragma once

#include "base/macros.h"

#include <time.h>

typedef int64_t nanoseconds;

#define MICROSECOND ((nanoseconds)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NEVER INT64_MAX

/* Saturates at NEVER. Neither term is negative. */
static inline nanoseconds time_add(nanoseconds a, nanoseconds b)
{
    return a > NEVER - b ? NEVER : a + b;
}

static inline bool timespec_valid(struct timespec time)
{
    return time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < SECOND;
}

/* Saturates at NEVER. `time` is valid. */
static inline nanoseconds from_timespec(struct timespec time)
{
    return time.tv_sec >= NEVER / SECOND ? NEVER : time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec to_timespec(nanoseconds time)
{
    return (struct timespec){.tv_sec = time / SECOND, .tv_nsec = time % SECOND};
}

/* Added to the host's clocks, by id, so that a restored sandbox's go on from where they were. They are set
 * once, before any is read. */
enum { OFFSET_CLOCKS = 8 };
extern nanoseconds clock_offsets[OFFSET_CLOCKS];

static inline nanoseconds clock_read(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return from_timespec(time) + ((unsigned)clock < OFFSET_CLOCKS ? clock_offsets[clock] : 0);
}

static inline nanoseconds monotonic_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline nanoseconds deadline_after(nanoseconds duration)
{
    return time_add(monotonic_now(), duration);
}
