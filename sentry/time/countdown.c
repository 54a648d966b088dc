#include "sentry/time/countdown.h"

/* Reading a CPU clock is a trip to the host. The more timers there are, the less often each may make it. */
#define SHORTEST_POLL MILLISECOND
#define POLL_SHARE (50 * MICROSECOND)

static struct guest_clock clock_in_use(const struct countdown *countdown)
{
    return countdown->ignores_clock_steps ? wall_clock(CLOCK_MONOTONIC) : countdown->clock;
}

static nanoseconds read_clock(const struct countdown *countdown)
{
    struct guest_clock clock = clock_in_use(countdown);
    return guest_clock_read(countdown->kernel, &clock);
}

static void pause_countdown(struct countdown *countdown)
{
    countdown->running = false;
    timer_stop(&countdown->kernel->loop, &countdown->timer);
    wait_queue_remove(&countdown->dozing);
}

static void poll_later(struct countdown *countdown)
{
    wait_queue_remove(&countdown->dozing);
    timer_start(&countdown->kernel->loop, &countdown->timer, deadline_after(countdown->poll_step));
}

/* The process of a CPU clock, if the clock stands still until one of its tasks resumes. */
static struct process *sleeping_owner(const struct countdown *countdown)
{
    if (countdown->clock.kind == THREAD_CLOCK) {
        const struct task *task = task_find(countdown->kernel, countdown->clock.id);
        return task->state == TASK_BLOCKED ? task->process : NULL;
    }
    struct process *process = guest_clock_process(countdown->kernel, &countdown->clock);
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling)
        if (task->state != TASK_BLOCKED)
            return NULL;
    return process;
}

static void schedule_poll(struct countdown *countdown, nanoseconds left)
{
    struct kernel *kernel = countdown->kernel;
    nanoseconds cores = countdown->clock.kind == PROCESS_CLOCK ? MAX(kernel->config.limits.cpus, 1) : 1;
    nanoseconds shortest = SHORTEST_POLL + POLL_SHARE * (nanoseconds)kernel->loop.timers.count;
    countdown->poll_step = MAX(left / cores, shortest);

    struct process *sleeper = left > 0 ? sleeping_owner(countdown) : NULL;
    if (!sleeper)
        poll_later(countdown);
    else if (!sleeper->zombie)
        wait_queue_add(&sleeper->signals.resuming, &countdown->dozing);
}

/* The clock has just been read as `now`. */
static void schedule(struct countdown *countdown, nanoseconds now)
{
    pause_countdown(countdown);
    countdown->running = true;
    if (countdown->clock.kind != WALL_CLOCK) {
        schedule_poll(countdown, countdown->expiry - now);
        return;
    }
    nanoseconds deadline = deadline_at(clock_in_use(countdown).id, countdown->expiry);
    timer_start(&countdown->kernel->loop, &countdown->timer, deadline);
}

static void check_at(struct countdown *countdown, nanoseconds now)
{
    if (now < 0) {
        countdown_stop(countdown);
    } else if (countdown->running && now >= countdown->expiry) {
        pause_countdown(countdown);
        countdown->expired(countdown);
    }
}

static void timer_expired(struct timer *timer)
{
    struct countdown *countdown = CONTAINER_OF(timer, struct countdown, timer);
    nanoseconds now = read_clock(countdown);
    if (now >= 0 && now < countdown->expiry)
        schedule(countdown, now);
    else
        check_at(countdown, now);
}

static void owner_resumed(struct waiter *waiter, unsigned events)
{
    poll_later(CONTAINER_OF(waiter, struct countdown, dozing));
}

void countdown_init(struct countdown *countdown, struct kernel *kernel, struct guest_clock clock,
                    void (*expired)(struct countdown *countdown))
{
    *countdown = (struct countdown){
        .kernel = kernel,
        .clock = clock,
        .expired = expired,
        .timer = {.expired = timer_expired},
        .dozing = {.events = ALL_EVENTS, .woken = owner_resumed},
    };
}

void countdown_stop(struct countdown *countdown)
{
    pause_countdown(countdown);
    countdown->expiry = 0;
}

int countdown_set(struct countdown *countdown, struct timer_setting setting, bool absolute)
{
    countdown_stop(countdown);
    countdown->interval = setting.interval;
    countdown->ignores_clock_steps =
        !absolute && countdown->clock.kind == WALL_CLOCK && countdown->clock.id == CLOCK_REALTIME;
    nanoseconds now = read_clock(countdown);
    if (now < 0)
        return -ESRCH;
    if (setting.value) {
        countdown->expiry = absolute ? setting.value : time_add(now, setting.value);
        schedule(countdown, now);
    }
    return 0;
}

static bool awaits_next_period(const struct countdown *countdown)
{
    return !countdown->running && countdown->expiry && countdown->interval;
}

/* How long ago a periodic countdown expired. The clock may have been set back since. */
static nanoseconds lateness(const struct countdown *countdown, nanoseconds now)
{
    return MAX(now - countdown->expiry, 0);
}

uint64_t countdown_advance(struct countdown *countdown)
{
    nanoseconds now = awaits_next_period(countdown) ? read_clock(countdown) : -1;
    if (now < 0)
        return 0;
    nanoseconds missed = lateness(countdown, now) / countdown->interval;
    countdown->expiry = time_add(countdown->expiry + missed * countdown->interval, countdown->interval);
    schedule(countdown, now);
    return (uint64_t)missed;
}

void countdown_check(struct countdown *countdown)
{
    if (countdown->running)
        check_at(countdown, read_clock(countdown));
}

struct timer_setting countdown_get(struct countdown *countdown)
{
    struct timer_setting setting = {.interval = countdown->interval};
    if (!countdown->expiry)
        return setting;
    nanoseconds now = read_clock(countdown);
    check_at(countdown, now);
    if (countdown->running)
        setting.value = MAX(countdown->expiry - now, 1);
    else if (awaits_next_period(countdown))
        setting.value = countdown->interval - lateness(countdown, now) % countdown->interval;
    return setting;
}

int timer_setting_copy_in(struct task *task, struct timer_setting *setting, guest_addr from)
{
    struct itimerspec times;
    TRY(copy_in(&task->caller, &times, from, sizeof times));
    if (!timespec_valid(times.it_value) || !timespec_valid(times.it_interval))
        return -EINVAL;
    *setting = (struct timer_setting){from_timespec(times.it_value), from_timespec(times.it_interval)};
    return 0;
}

int timer_setting_copy_out(struct task *task, guest_addr to, struct timer_setting setting)
{
    struct itimerspec times = {.it_value = to_timespec(setting.value),
                               .it_interval = to_timespec(setting.interval)};
    return copy_out(&task->caller, to, &times, sizeof times);
}
