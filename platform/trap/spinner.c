#include "platform/trap/spinner.h"

#include "platform/host/threads.h"
#include "platform/processor.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLOSE_CALLS (100 * MICROSECOND) /* a gap that extends a streak */
#define PATIENCE (2 * MILLISECOND)      /* a silence that ends the watch */
#define SPIN_STEP (50 * MICROSECOND)    /* between looks at the rest of the event loop */
#define PREEMPTED (400 * MICROSECOND)   /* a gap in our own clock that means someone else had the core */
#define LOAD_INTERVAL (1 * MILLISECOND)
#define MIN_BACKOFF (500 * MICROSECOND)
#define MAX_BACKOFF (100 * MILLISECOND)

enum { STREAK_TO_START = 10, CALLS_AFTER_HANDOFF = 16, BUSY_CHECKS_TO_STOP = 2, GUEST_SPINS = 8000 };

/* Each bulk call adds its weight, and every call takes one away. */
enum { BULK_WEIGHT = 8, BULK_TO_STOP = 32 };

void spinner_init(struct platform *platform)
{
    struct spinner *spinner = &platform->spinner;
    if (sched_getaffinity(0, sizeof spinner->allowed, &spinner->allowed) == 0)
        spinner->host_cpus = (unsigned)CPU_COUNT(&spinner->allowed);
    platform->board->spins = GUEST_SPINS;
}

unsigned platform_host_cpus(const struct platform *platform)
{
    return platform->spinner.host_cpus ? platform->spinner.host_cpus : platform->options.host.online_cpus;
}

nanoseconds platform_spin_time(const struct platform *platform)
{
    return platform->spinner.spent;
}

void spinner_note_call(struct platform *platform, int cpu)
{
    struct spinner *spinner = &platform->spinner;
    nanoseconds now = monotonic_now();
    spinner->streak = now - spinner->last_call < CLOSE_CALLS ? spinner->streak + 1 : spinner->streak / 2;
    spinner->calls_to_sit_out -= spinner->calls_to_sit_out > 0;
    spinner->bulk -= spinner->bulk > 0;
    spinner->last_call = now;
    spinner->guest_cpu = cpu;
}

/* True if the host has more runnable threads, this one included, than cores. */
static bool host_busy(const struct platform *platform)
{
    /* The host goes on counting a mapper or broker that has just slept, until this core next schedules. */
    sched_yield();
    char text[128];
    long size = pread(platform->options.host.load_fd, text, sizeof text - 1, 0);
    text[MAX(size, 0)] = 0;
    char *slash = strchr(text, '/');
    if (!slash)
        return false;
    *slash = 0;
    const char *runnable = strrchr(text, ' ');
    return runnable && strtoul(runnable, NULL, 10) > platform->options.host.online_cpus;
}

static bool core_to_spare(const struct platform *platform)
{
    unsigned guests = 0;
    LIST_FOR_EACH(context, &platform->running, struct context, running_link)
        if (++guests >= platform->spinner.host_cpus)
            return false;
    return guests > 0;
}

bool spinner_sees_idle_core(const struct platform *platform)
{
    return platform->board->listener && !platform->spinner.on &&
           platform_running_count(platform) + 1 < platform->spinner.host_cpus;
}

static bool stop(struct platform *platform)
{
    struct spinner *spinner = &platform->spinner;
    if (spinner->on) {
        platform->board->sentry_cpu = -1;
        sched_setaffinity(0, sizeof spinner->allowed, &spinner->allowed);
    }
    spinner->on = false;
    return false;
}

static bool back_off(struct platform *platform, nanoseconds now)
{
    struct spinner *spinner = &platform->spinner;
    spinner->backoff = MIN(MAX(2 * spinner->backoff, MIN_BACKOFF), MAX_BACKOFF);
    spinner->retry_at = now + spinner->backoff;
    return stop(platform);
}

/* The sentry is the one to move, as its cache is smaller. It stays away, or the broker's answers would draw
 * it back. */
static bool avoid_core(struct spinner *spinner, int cpu)
{
    cpu_set_t others = spinner->allowed;
    CPU_CLR((size_t)cpu, &others);
    spinner->avoided_cpu = cpu;
    return sched_setaffinity(0, sizeof others, &others) == 0;
}

void spinner_note_handoff(struct platform *platform)
{
    stop(platform);
    platform->spinner.calls_to_sit_out = CALLS_AFTER_HANDOFF;
}

void spinner_note_bulk(struct platform *platform)
{
    struct spinner *spinner = &platform->spinner;
    spinner->bulk = MIN(spinner->bulk + BULK_WEIGHT, 2 * BULK_TO_STOP);
    if (spinner->bulk > BULK_TO_STOP)
        spinner_note_handoff(platform);
}

void spinner_wake(struct platform *platform, struct thread *thread)
{
    if (!platform->spinner.on) {
        thread_answer(platform, thread);
        platform->spinner.guest_cpu = current_cpu();
        return;
    }
    threads_wake_elsewhere(platform, true);
    thread_answer(platform, thread);
    threads_wake_elsewhere(platform, false);
}

static bool worth_spinning(struct platform *platform, nanoseconds now)
{
    struct spinner *spinner = &platform->spinner;
    if (now - spinner->last_call > PATIENCE || !core_to_spare(platform))
        return stop(platform);
    if (!spinner->on &&
        (spinner->streak < STREAK_TO_START || spinner->calls_to_sit_out || now < spinner->retry_at))
        return false;
    if (now - spinner->last_load_check > LOAD_INTERVAL) {
        spinner->busy_checks = host_busy(platform) ? spinner->busy_checks + 1 : 0;
        if (spinner->busy_checks >= BUSY_CHECKS_TO_STOP)
            return back_off(platform, now);
        spinner->last_load_check = now;
        spinner->backoff /= 2;
    }
    return true;
}

bool spinner_spin(struct platform *platform, bool (*arrived)(struct platform *platform))
{
    struct spinner *spinner = &platform->spinner;
    nanoseconds began = monotonic_now();
    if (!worth_spinning(platform, began))
        return false;

    if (!spinner->on || spinner->guest_cpu != spinner->avoided_cpu) {
        if (!avoid_core(spinner, spinner->guest_cpu))
            return back_off(platform, began);
        began = monotonic_now();
    }
    spinner->on = true;
    int cpu = current_cpu();
    if (platform->board->sentry_cpu != cpu)
        platform->board->sentry_cpu = cpu;

    nanoseconds now = began;
    for (unsigned turn = 1; !arrived(platform); turn++) {
        __builtin_ia32_pause();
        if (turn % 16)
            continue;
        nanoseconds before = now;
        now = monotonic_now();
        if (now - before > PREEMPTED) {
            spinner->spent += before - began;
            return back_off(platform, now);
        }
        if (now - began > SPIN_STEP)
            break;
    }
    spinner->spent += now - began;
    return true;
}
