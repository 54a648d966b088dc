#include "platform/trap/spinner.h"

#include "platform/host/threads.h"
#include "platform/processor.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLOSE_CALLS (100 * MICROSECOND) /* a gap that extends a streak */
#define DENSE_CALLS (25 * MICROSECOND)  /* a mean gap at which the watch saves more time than a core gives */
#define PATIENCE (5 * MILLISECOND)      /* a silence that ends the watch */
#define SPIN_STEP (50 * MICROSECOND)    /* between looks at the rest of the event loop */
#define PREEMPTED (400 * MICROSECOND)   /* a gap in our own clock that means someone else had the core */
#define LOAD_INTERVAL (1 * MILLISECOND)
#define MIN_BACKOFF (500 * MICROSECOND)
#define MAX_BACKOFF (100 * MILLISECOND)

enum { STREAK_TO_START = 10, BUSY_CHECKS_TO_STOP = 2, GUEST_SPINS = 8000 };

/* Waking a thread and moving bulk data are cheaper on one core. Each adds to a debt, and every call pays off
 * one. */
enum { HANDOFF_DEBT = 4, BULK_DEBT = 8, DEBT_TO_START = 16, DEBT_TO_STOP = 48, MOST_DEBT = 64 };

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

bool platform_at_leisure(const struct platform *platform)
{
    const struct spinner *spinner = &platform->spinner;
    return spinner->on && monotonic_now() - MAX(spinner->last_call, spinner->last_reply) > CLOSE_CALLS;
}

nanoseconds platform_spin_time(const struct platform *platform)
{
    return platform->spinner.spent;
}

void platform_expect_work(struct platform *platform)
{
    platform->spinner.streak = MAX(platform->spinner.streak, 8 * STREAK_TO_START);
}

void spinner_note_call(struct platform *platform, int cpu)
{
    struct spinner *spinner = &platform->spinner;
    nanoseconds now = monotonic_now();
    spinner->streak = now - spinner->last_call < CLOSE_CALLS ? spinner->streak + 1 : spinner->streak / 2;
    spinner->gap += (MIN(now - spinner->last_call, 2 * CLOSE_CALLS) - spinner->gap) / 16;
    spinner->debt -= spinner->debt > 0;
    spinner->last_call = now;
    spinner->guest_cpu = cpu;
}

void spinner_note_reply(struct platform *platform)
{
    if (platform->spinner.on)
        platform->spinner.last_reply = monotonic_now();
}

/* True if the host has more runnable threads, this one included, than cores and `allowance`. */
static bool host_busy(const struct platform *platform, unsigned allowance)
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
    return runnable && strtoul(runnable, NULL, 10) > platform->options.host.online_cpus + allowance;
}

bool platform_has_own_core(const struct platform *platform)
{
    return platform->spinner.on;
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
    return sched_setaffinity(0, sizeof others, &others) == 0;
}

static void add_debt(struct platform *platform, unsigned debt)
{
    struct spinner *spinner = &platform->spinner;
    spinner->debt = MIN(spinner->debt + debt, MOST_DEBT);
    if (spinner->debt > DEBT_TO_STOP)
        stop(platform);
}

void spinner_note_handoff(struct platform *platform)
{
    add_debt(platform, HANDOFF_DEBT);
}

void spinner_note_bulk(struct platform *platform)
{
    add_debt(platform, BULK_DEBT);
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

/* `*surplus` is how many guest threads would be left without a core. That pays only while they do little but
 * call. */
static bool worth_spinning(struct platform *platform, nanoseconds now, unsigned *surplus)
{
    struct spinner *spinner = &platform->spinner;
    if (!spinner->on &&
        (spinner->streak < STREAK_TO_START || spinner->debt > DEBT_TO_START || now < spinner->retry_at))
        return false;
    unsigned guests = platform_running_count(platform);
    if (now - spinner->last_call > PATIENCE || !guests || spinner->host_cpus < 2 ||
        guests > 4 * spinner->host_cpus)
        return stop(platform);
    *surplus = guests - MIN(guests, spinner->host_cpus - 1);
    if (*surplus && (spinner->gap > DENSE_CALLS || now - spinner->last_call > 2 * CLOSE_CALLS))
        return spinner->on && back_off(platform, now);
    if (now - spinner->last_load_check > LOAD_INTERVAL) {
        spinner->busy_checks = host_busy(platform, *surplus) ? spinner->busy_checks + 1 : 0;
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
    unsigned surplus = 0;
    if (!worth_spinning(platform, began, &surplus))
        return false;

    if (!spinner->on || (!surplus && spinner->guest_cpu == current_cpu())) {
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
        if (surplus && turn % 64 == 0)
            sched_yield();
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
