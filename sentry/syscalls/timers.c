/* Syscalls for interval timers, POSIX timers and timerfds. */
#include "sentry/syscalls/syscalls.h"
#include "sentry/time/interval.h"
#include "sentry/time/posix.h"
#include "sentry/time/timerfd.h"

#include <sys/timerfd.h>

static bool interval_timer_exists(int which)
{
    return which >= ITIMER_REAL && which <= ITIMER_PROF;
}

static int copy_itimerval_out(struct task *task, guest_addr to, struct timer_setting setting)
{
    struct itimerval times = {.it_value = to_timeval(setting.value),
                              .it_interval = to_timeval(setting.interval)};
    return copy_out(&task->caller, to, &times, sizeof times);
}

long sys_getitimer(struct task *task, int which, guest_addr out)
{
    if (!interval_timer_exists(which))
        return -EINVAL;
    return copy_itimerval_out(task, out, interval_timer_get(task->process, which));
}

long sys_setitimer(struct task *task, int which, guest_addr in, guest_addr out)
{
    struct itimerval times = {0};
    if (in)
        TRY(copy_in(&task->caller, &times, in, sizeof times));
    struct timer_setting setting = {timeval_checked(times.it_value), timeval_checked(times.it_interval)};
    if (setting.value < 0 || setting.interval < 0 || !interval_timer_exists(which))
        return -EINVAL;

    struct timer_setting old = interval_timer_get(task->process, which);
    TRY(interval_timer_set(task->process, which, setting));
    return out ? copy_itimerval_out(task, out, old) : 0;
}

long sys_alarm(struct task *task, unsigned seconds)
{
    nanoseconds left = interval_timer_get(task->process, ITIMER_REAL).value;
    TRY(interval_timer_set(task->process, ITIMER_REAL, (struct timer_setting){.value = seconds * SECOND}));
    /* Rounded to the nearest second, but an alarm that was running never shows as 0. */
    return left ? (unsigned)MAX(time_add(left, SECOND / 2) / SECOND, 1) : 0;
}

long sys_timer_create(struct task *task, int clock_id, guest_addr event_in, guest_addr id_out)
{
    struct sigevent event;
    if (event_in)
        TRY(copy_in(&task->caller, &event, event_in, sizeof event));
    struct guest_clock clock;
    TRY(guest_clock_find(task, clock_id, FOR_TIMING, &clock));

    int id = TRY(posix_timer_create(task->process, clock, event_in ? &event : NULL));
    int result = copy_out(&task->caller, id_out, &id, sizeof id);
    if (result < 0)
        posix_timer_delete(posix_timer_find(task->process, id));
    return result;
}

long sys_timer_settime(struct task *task, int id, int flags, guest_addr in, guest_addr out)
{
    if (!in)
        return -EINVAL;
    struct timer_setting setting;
    TRY(timer_setting_copy_in(task, &setting, in));
    struct posix_timer *timer = posix_timer_find(task->process, id);
    if (!timer)
        return -EINVAL;

    struct timer_setting old = out ? countdown_get(&timer->countdown) : (struct timer_setting){0};
    TRY(posix_timer_set(timer, setting, flags & TIMER_ABSTIME));
    return out ? timer_setting_copy_out(task, out, old) : 0;
}

long sys_timer_gettime(struct task *task, int id, guest_addr out)
{
    struct posix_timer *timer = posix_timer_find(task->process, id);
    return timer ? timer_setting_copy_out(task, out, countdown_get(&timer->countdown)) : -EINVAL;
}

long sys_timer_getoverrun(struct task *task, int id)
{
    const struct posix_timer *timer = posix_timer_find(task->process, id);
    return timer ? timer->overrun : -EINVAL;
}

long sys_timer_delete(struct task *task, int id)
{
    struct posix_timer *timer = posix_timer_find(task->process, id);
    if (!timer)
        return -EINVAL;
    posix_timer_delete(timer);
    return 0;
}

long sys_timerfd_create(struct task *task, int clock, int flags)
{
    if (flags & ~(TFD_CLOEXEC | TFD_NONBLOCK))
        return -EINVAL;
    if (clock == CLOCK_REALTIME_ALARM || clock == CLOCK_BOOTTIME_ALARM)
        return -EPERM;
    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME)
        return -EINVAL;

    AUTO_FILE file = NULL;
    TRY(timerfd_open(task->kernel, clock, flags & TFD_NONBLOCK, &file));
    return task_install_file(task, file, flags & TFD_CLOEXEC);
}

long sys_timerfd_settime(struct task *task, int fd, int flags, guest_addr in, guest_addr out)
{
    struct timer_setting setting;
    TRY(timer_setting_copy_in(task, &setting, in));
    if (flags & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET))
        return -EINVAL;
    AUTO_FILE file = fd_get(task->files, fd);
    if (!file)
        return -EBADF;
    struct timerfd *timer = timerfd_of(file);
    if (!timer)
        return -EINVAL;

    struct timer_setting old = timerfd_get(timer);
    timerfd_set(timer, setting, flags & TFD_TIMER_ABSTIME);
    return out ? timer_setting_copy_out(task, out, old) : 0;
}

long sys_timerfd_gettime(struct task *task, int fd, guest_addr out)
{
    AUTO_FILE file = fd_get(task->files, fd);
    if (!file)
        return -EBADF;
    struct timerfd *timer = timerfd_of(file);
    return timer ? timer_setting_copy_out(task, out, timerfd_get(timer)) : -EINVAL;
}
