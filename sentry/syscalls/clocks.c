/* Syscalls that read clocks and sleep on them. The guest has no right to set one. */
#include "sentry/syscalls/syscalls.h"
#include "sentry/time/countdown.h"

#include <string.h>
#include <sys/timex.h>

long sys_clock_gettime(struct task *task, int id, guest_addr out)
{
    struct guest_clock clock;
    TRY(guest_clock_find(task, id, FOR_READING, &clock));
    return timespec_copy_out(task, out, TRY(guest_clock_read(task->kernel, &clock)));
}

long sys_clock_getres(struct task *task, int id, guest_addr out)
{
    struct guest_clock clock;
    TRY(guest_clock_find(task, id, FOR_READING, &clock));
    return out ? timespec_copy_out(task, out, clock.resolution) : 0;
}

long sys_gettimeofday(struct task *task, guest_addr time_out, guest_addr zone_out)
{
    struct timeval time = to_timeval(clock_read(CLOCK_REALTIME));
    struct timezone zone = {0};
    if (time_out)
        TRY(copy_out(&task->caller, time_out, &time, sizeof time));
    return zone_out ? copy_out(&task->caller, zone_out, &zone, sizeof zone) : 0;
}

long sys_time(struct task *task, guest_addr out)
{
    time_t seconds = clock_read(CLOCK_REALTIME_COARSE) / SECOND;
    if (out)
        TRY(copy_out(&task->caller, out, &seconds, sizeof seconds));
    return seconds;
}

/* Linux checks the time first, and leaves room for 30 years of uptime. */
static long refuse_to_set(nanoseconds time)
{
    const time_t latest = NEVER / SECOND - 30L * 365 * 24 * 3600;
    return time < 0 || time / SECOND >= latest ? -EINVAL : -EPERM;
}

long sys_clock_settime(struct task *task, int id, guest_addr in)
{
    if (id > CLOCK_REALTIME)
        return -EINVAL;
    nanoseconds time = timespec_copy_in(task, in);
    if (time == -EFAULT)
        return -EFAULT;
    struct guest_clock clock;
    TRY(guest_clock_find(task, id, FOR_READING, &clock));
    return clock.kind == WALL_CLOCK ? refuse_to_set(time) : -EPERM;
}

long sys_settimeofday(struct task *task, guest_addr time_in, guest_addr zone_in)
{
    struct timeval time = {0};
    struct timezone zone;
    if (time_in)
        TRY(copy_in(&task->caller, &time, time_in, sizeof time));
    if (zone_in)
        TRY(copy_in(&task->caller, &zone, zone_in, sizeof zone));
    return refuse_to_set(timeval_checked(time));
}

/* What Linux reports when nothing in the system steers its clock. */
static struct timex unsteered_clock(unsigned modes)
{
    const long error_limit = 16000000;
    const long tolerance = 500L << 16;
    nanoseconds now = clock_read(CLOCK_REALTIME);
    struct timex state;
    memset(&state, 0, sizeof state);
    state.modes = modes;
    state.maxerror = state.esterror = error_limit;
    state.status = STA_UNSYNC;
    state.constant = 2;
    state.precision = 1;
    state.tolerance = tolerance;
    state.time = to_timeval(now);
    state.tick = 10000;
    state.tai = (int)((clock_read(CLOCK_TAI) - now + SECOND / 2) / SECOND);
    return state;
}

long sys_clock_adjtime(struct task *task, int id, guest_addr address)
{
    const unsigned as_adjtime = ADJ_OFFSET_SINGLESHOT & ~ADJ_OFFSET;
    struct timex state;
    TRY(copy_in(&task->caller, &state, address, sizeof state));
    struct guest_clock clock;
    TRY(guest_clock_find(task, id, FOR_READING, &clock));
    if (id != CLOCK_REALTIME)
        return -EOPNOTSUPP;
    if ((state.modes & ADJ_OFFSET_SINGLESHOT) == as_adjtime)
        return -EINVAL;
    if (state.modes && (state.modes & (ADJ_OFFSET_SS_READ | ADJ_SETOFFSET)) != ADJ_OFFSET_SS_READ)
        return -EPERM;

    state = unsteered_clock(state.modes);
    TRY(copy_out(&task->caller, address, &state, sizeof state));
    return TIME_ERROR;
}

long sys_adjtimex(struct task *task, guest_addr address)
{
    return sys_clock_adjtime(task, CLOCK_REALTIME, address);
}

struct sleeper {
    struct countdown countdown;
    struct task *task;
    bool done;
};

static void end_sleep(struct countdown *countdown)
{
    struct sleeper *sleeper = CONTAINER_OF(countdown, struct sleeper, countdown);
    sleeper->done = true;
    caller_wake(&sleeper->task->caller);
}

/* 0, or the time that was left when a signal came. */
static nanoseconds sleep_until(struct task *task, struct guest_clock clock, nanoseconds expiry)
{
    struct sleeper sleeper = {.task = task};
    countdown_init(&sleeper.countdown, task->kernel, clock, end_sleep);
    TRY(countdown_set(&sleeper.countdown, (struct timer_setting){.value = MAX(expiry, 1)}, true));
    countdown_check(&sleeper.countdown);
    while (!sleeper.done && caller_block(&task->caller, NEVER) == 0)
        continue;
    nanoseconds left = sleeper.done ? 0 : countdown_get(&sleeper.countdown).value;
    countdown_stop(&sleeper.countdown);
    return left;
}

static long sleep_for(struct task *task, struct guest_clock clock, nanoseconds duration, guest_addr left_out)
{
    if (clock.kind == WALL_CLOCK && clock.id == CLOCK_REALTIME)
        clock = wall_clock(CLOCK_MONOTONIC);
    /* As task_deadline, on any clock. */
    if (!task->restarted)
        task->restart_deadline = time_add(TRY(guest_clock_read(task->kernel, &clock)), duration);

    nanoseconds left = TRY(sleep_until(task, clock, task->restart_deadline));
    if (!left)
        return 0;
    if (left_out)
        TRY(timespec_copy_out(task, left_out, left));
    return -ERESTART_RESTARTBLOCK;
}

long sys_clock_nanosleep(struct task *task, int id, int flags, guest_addr in, guest_addr left_out)
{
    if (id == CLOCK_THREAD_CPUTIME_ID)
        return -EOPNOTSUPP;
    struct guest_clock clock;
    TRY(guest_clock_find(task, id, FOR_TIMING, &clock));
    nanoseconds time = TRY(timespec_copy_in(task, in));
    if (clock.kind == THREAD_CLOCK && clock.id == task->tid)
        return -EINVAL;
    if (flags & TIMER_ABSTIME)
        return TRY(sleep_until(task, clock, time)) ? -ERESTARTNOHAND : 0;
    return sleep_for(task, clock, time, left_out);
}

long sys_nanosleep(struct task *task, guest_addr in, guest_addr left_out)
{
    return sys_clock_nanosleep(task, CLOCK_MONOTONIC, 0, in, left_out);
}
