#include "sentry/time/timers.h"

#include "sentry/time/interval.h"
#include "sentry/time/posix.h"

static void interval_expired(struct countdown *countdown)
{
    struct process_timer *timer = CONTAINER_OF(countdown, struct process_timer, countdown);
    if (countdown->clock.kind != WALL_CLOCK)
        countdown_advance(countdown);
    signal_send_kernel(timer->process, timer->signal);
}

static nanoseconds limit_time(rlim_t seconds)
{
    return seconds >= NEVER / SECOND ? NEVER : (nanoseconds)seconds * SECOND;
}

/* Past the soft limit SIGXCPU comes every second, until the hard limit kills. */
static void cpu_limit_reached(struct countdown *countdown)
{
    struct process_timer *timer = CONTAINER_OF(countdown, struct process_timer, countdown);
    struct process *process = timer->process;
    struct rlimit *limit = &process->limits[RLIMIT_CPU];
    if (limit->rlim_cur >= limit->rlim_max) {
        signal_send_kernel(process, SIGKILL);
        return;
    }
    limit->rlim_cur++;
    (void)process_timers_limits_changed(process);
    signal_send_kernel(process, timer->signal);
}

static void init_timer(struct process_timer *timer, struct process *process, struct guest_clock clock,
                       int signal)
{
    timer->process = process;
    timer->signal = signal;
    countdown_init(&timer->countdown, process->kernel, clock,
                   signal == SIGXCPU ? cpu_limit_reached : interval_expired);
}

struct process_timers *process_timers_of(struct process *process)
{
    if (process->timers)
        return process->timers;
    struct process_timers *timers = ledger_alloc(&process->kernel->ledger, sizeof *timers);
    if (!timers)
        return NULL;

    struct guest_clock cpu = {.kind = PROCESS_CLOCK, .holder = process};
    struct guest_clock user = {.kind = PROCESS_CLOCK, .holder = process, .user_only = true};
    init_timer(&timers->interval[ITIMER_REAL], process, wall_clock(CLOCK_MONOTONIC), SIGALRM);
    init_timer(&timers->interval[ITIMER_VIRTUAL], process, user, SIGVTALRM);
    init_timer(&timers->interval[ITIMER_PROF], process, cpu, SIGPROF);
    init_timer(&timers->cpu_limit, process, cpu, SIGXCPU);
    process->timers = timers;
    return timers;
}

void process_timers_exec(struct process *process)
{
    if (!process->timers)
        return;
    TREE_FOR_EACH(timer, &process->timers->posix, struct posix_timer, node)
        posix_timer_delete(timer);
}

void process_timers_release(struct process *process)
{
    if (!process->timers)
        return;
    process_timers_exec(process);
    for (int which = ITIMER_REAL; which <= ITIMER_PROF; which++)
        countdown_stop(&process->timers->interval[which].countdown);
    countdown_stop(&process->timers->cpu_limit.countdown);
    ledger_free(&process->kernel->ledger, TAKE(process->timers));
}

int process_timers_limits_changed(struct process *process)
{
    nanoseconds limit = limit_time(process->limits[RLIMIT_CPU].rlim_cur);
    if (process->zombie || (limit == NEVER && !process->timers))
        return 0;
    struct process_timers *timers = process_timers_of(process);
    if (!timers)
        return -ENOMEM;
    struct timer_setting setting = {.value = limit == NEVER ? 0 : MAX(limit, 1)};
    return countdown_set(&timers->cpu_limit.countdown, setting, true);
}

void process_timers_alarm_taken(struct process *process)
{
    if (process->timers)
        countdown_advance(&process->timers->interval[ITIMER_REAL].countdown);
}

void process_timers_signal_heeded(struct process *process, int number)
{
    if (!process->timers)
        return;
    TREE_FOR_EACH(timer, &process->timers->posix, struct posix_timer, node)
        if (timer->signal.info.si_signo == number)
            posix_timer_resend(timer);
}

struct timer_setting interval_timer_get(struct process *process, int which)
{
    if (!process->timers)
        return (struct timer_setting){0};
    struct countdown *countdown = &process->timers->interval[which].countdown;
    struct timer_setting setting = countdown_get(countdown);
    setting.value = countdown->running ? MAX(setting.value, MICROSECOND) : 0;
    return setting;
}

int interval_timer_set(struct process *process, int which, struct timer_setting setting)
{
    if (which == ITIMER_REAL && !setting.value)
        setting.interval = 0;
    if (!process->timers && !setting.value && !setting.interval)
        return 0;
    struct process_timers *timers = process_timers_of(process);
    return timers ? countdown_set(&timers->interval[which].countdown, setting, false) : -ENOMEM;
}
