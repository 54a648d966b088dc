#include "tests/fuzz/support/mock/clock.h"

#include "base/panic.h"
#include "base/snapshot/format.h"
#include "tests/fuzz/support/mock/wrap.h"

#include <string.h>
#include <unistd.h>

#define TICK (50 * MICROSECOND)
#define UPTIME (1000 * SECOND)
#define DATE (1700000000 * SECOND)

static bool active;
static nanoseconds elapsed;
static unsigned char draws;

void mock_clock_start(void)
{
    active = true;
    elapsed = draws = 0;
}

void mock_clock_continue(int snapshot)
{
    struct snapshot_header header;
    ASSERT(pread(snapshot, &header, sizeof header, 0) == sizeof header);
    elapsed = header.boottime - UPTIME;
}

void mock_clock_stop(void)
{
    active = false;
}

void mock_clock_advance(nanoseconds duration)
{
    elapsed += duration;
}

nanoseconds mock_clock_elapsed(void)
{
    return elapsed;
}

WRAP(int, clock_gettime, clockid_t clock, struct timespec *time)
{
    if (!active)
        return real_clock_gettime(clock, time);
    bool dated = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
    elapsed += TICK;
    *time = to_timespec(elapsed + (dated ? DATE : UPTIME));
    return 0;
}

WRAP(ssize_t, getrandom, void *to, size_t size, unsigned flags)
{
    if (!active)
        return real_getrandom(to, size, flags);
    memset(to, ++draws, size);
    return (ssize_t)size;
}
