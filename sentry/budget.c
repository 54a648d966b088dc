#include "sentry/budget.h"

#include "sentry/memory/memory.h"

#define MIN_INTERVAL (1 * MILLISECOND)
#define USUAL_INTERVAL (10 * MILLISECOND)

/* One core touches fresh pages no faster than this, in bytes a nanosecond. */
enum { FILL_RATE = 4 };

/* Far from a limit, measuring takes at most one part in this many of the time. */
enum { REST_FACTOR = 100 };

/* How far CPU use may run ahead of --cpus, or save up, for each core. It is counted in steps of 10 ms. */
#define CPU_BURST (30 * MILLISECOND)

struct budget {
    struct kernel *kernel;
    struct timer wall_timer, sample_timer;
    bool throttled;

    nanoseconds sampled_at, guest_cpu, cpu_credit;

    /* Processes share pages after a fork, and only a sweep of their page tables tells how many. */
    uint64_t swept; /* bytes, at the last one */
    uint64_t faults_since_sweep;
    nanoseconds swept_at, sweep_cost;
};

struct sample {
    nanoseconds cpu;
    uint64_t resident, page_tables, new_faults;
    unsigned spaces;
};

static struct sample take_sample(struct kernel *kernel)
{
    struct sample sample = {.cpu = platform_retired_cpu(kernel->platform)};
    LIST_FOR_EACH(memory, &kernel->memories, struct memory, link) {
        struct space_usage usage;
        if (space_usage(memory->space, &usage))
            continue;
        uint64_t faults = usage.minor_faults + usage.major_faults;
        sample.cpu += usage.user + usage.system;
        sample.resident += usage.anonymous;
        sample.page_tables += usage.page_tables;
        sample.new_faults += faults - memory->faults_seen;
        memory->faults_seen = faults;
        sample.spaces++;
    }
    return sample;
}

static void hold_all(struct kernel *kernel, bool held)
{
    LIST_FOR_EACH(memory, &kernel->memories, struct memory, link)
        space_hold(memory->space, held);
}

/* How long the guests need to pass the memory limit by more than a little. */
static nanoseconds time_to_fill(const struct kernel *kernel)
{
    uint64_t slack = kernel->ledger.limit / 32 + 4 * MIB;
    uint64_t room = MIN(ledger_room(&kernel->ledger), (uint64_t)INT64_MAX / 2);
    return (nanoseconds)((room + slack) / ((uint64_t)FILL_RATE * platform_host_cpus(kernel->platform)));
}

static uint64_t sweep(struct budget *budget, uint64_t resident)
{
    struct kernel *kernel = budget->kernel;
    /* The last sweep's cost may be stale, so also guess a nanosecond for every 50 resident bytes. */
    bool hold =
        !budget->throttled && MAX(budget->sweep_cost, (nanoseconds)(resident / 50)) > time_to_fill(kernel);
    if (hold)
        hold_all(kernel, true);
    nanoseconds began = monotonic_now();
    uint64_t total = 0;
    LIST_FOR_EACH(memory, &kernel->memories, struct memory, link) {
        int64_t size = space_proportional_size(memory->space);
        total += size == -ENODATA ? resident : (uint64_t)MAX(size, 0);
    }
    budget->swept_at = monotonic_now();
    budget->sweep_cost = budget->swept_at - began;
    if (hold)
        hold_all(kernel, false);
    return MIN(total, resident);
}

static void check_memory(struct budget *budget, const struct sample *sample, nanoseconds now)
{
    struct kernel *kernel = budget->kernel;
    struct ledger *ledger = &kernel->ledger;
    fs_resample(kernel->fs);
    uint64_t overhead = sample->page_tables + platform_shared_bytes(kernel->platform);

    /* A fault adds at most one page, so both of these bound the true figure. */
    budget->faults_since_sweep += sample->new_faults;
    uint64_t pages = MIN(sample->resident, budget->swept + budget->faults_since_sweep * PAGE_BYTES);
    bool exact = sample->spaces <= 1;
    ledger->sampled = overhead + pages;

    uint64_t doubt = pages - MIN(pages, budget->swept);
    bool may_be_peak = ledger_used(ledger) > kernel->outcome.peak_memory &&
                       now - budget->swept_at > REST_FACTOR * budget->sweep_cost;
    if (exact || doubt >= ledger_room(ledger) || may_be_peak) {
        budget->swept = exact ? sample->resident : sweep(budget, sample->resident);
        budget->faults_since_sweep = 0;
        ledger->sampled = overhead + budget->swept;
        kernel->outcome.peak_memory = MAX(kernel->outcome.peak_memory, ledger_used(ledger));
        if (ledger_used(ledger) > ledger->limit)
            kernel_stop(kernel, RUN_MEMORY_LIMIT, 0);
    }
}

static nanoseconds sentry_cpu(const struct kernel *kernel)
{
    nanoseconds work = clock_read(CLOCK_PROCESS_CPUTIME_ID) - platform_spin_time(kernel->platform);
    return MAX(work, 0);
}

/* Holds the guests while they are ahead of --cpus. */
static void throttle(struct budget *budget, nanoseconds elapsed, nanoseconds used)
{
    struct kernel *kernel = budget->kernel;
    nanoseconds cpus = kernel->config.limits.cpus;
    if (cpus >= platform_host_cpus(kernel->platform))
        return;
    budget->cpu_credit = MIN(budget->cpu_credit + MIN(elapsed, SECOND) * cpus - used, CPU_BURST * cpus);
    bool was = budget->throttled;
    budget->throttled = budget->cpu_credit < (was ? 0 : -CPU_BURST * cpus);
    if (was || budget->throttled)
        hold_all(kernel, budget->throttled);
}

/* Returns how long the guests need to reach the limit. */
static nanoseconds check_cpu(struct budget *budget, const struct sample *sample, nanoseconds now)
{
    struct kernel *kernel = budget->kernel;
    /* A process is in no count between its end and its reaping. */
    nanoseconds used = MAX(sample->cpu - budget->guest_cpu, 0);
    budget->guest_cpu += used;
    throttle(budget, now - budget->sampled_at, used);
    budget->sampled_at = now;

    nanoseconds left = kernel->config.limits.cpu_time - budget->guest_cpu - sentry_cpu(kernel);
    if (left <= 0)
        kernel_stop(kernel, RUN_CPU_LIMIT, 0);
    return left / platform_host_cpus(kernel->platform);
}

void budget_sample(struct kernel *kernel)
{
    struct budget *budget = kernel->budget;
    bool quiet = list_empty(&kernel->runnable) && !budget->throttled && platform_quiet(kernel->platform);
    nanoseconds now = monotonic_now();
    struct sample sample = take_sample(kernel);
    nanoseconds cost = monotonic_now() - now;
    check_memory(budget, &sample, now);
    nanoseconds cpu_interval = check_cpu(budget, &sample, now);

    nanoseconds interval = MIN(MAX(USUAL_INTERVAL, REST_FACTOR * cost), 10 * USUAL_INTERVAL);
    interval = MIN(interval, MIN(cpu_interval, time_to_fill(kernel)));
    timer_start(&kernel->loop, &budget->sample_timer,
                quiet ? NEVER : deadline_after(MAX(interval, MIN_INTERVAL)));
}

static void sample_due(struct timer *timer)
{
    budget_sample(CONTAINER_OF(timer, struct budget, sample_timer)->kernel);
}

static void wall_limit_reached(struct timer *timer)
{
    struct kernel *kernel = CONTAINER_OF(timer, struct budget, wall_timer)->kernel;
    kernel_stop(kernel, RUN_WALL_LIMIT, 0);
}

void budget_note_running(struct kernel *kernel)
{
    struct timer *timer = &kernel->budget->sample_timer;
    if (timer_deadline(timer) == NEVER)
        timer_start(&kernel->loop, timer, deadline_after(MIN(USUAL_INTERVAL, time_to_fill(kernel))));
}

int budget_create(struct kernel *kernel)
{
    struct budget *budget = ledger_alloc(&kernel->ledger, sizeof *budget);
    if (!budget)
        return -ENOMEM;
    *budget = (struct budget){.kernel = kernel,
                              .wall_timer.expired = wall_limit_reached,
                              .sample_timer.expired = sample_due,
                              .sampled_at = monotonic_now()};
    kernel->budget = budget;
    timer_start(&kernel->loop, &budget->wall_timer, deadline_after(kernel->config.limits.timeout));
    return 0;
}

void budget_report(struct kernel *kernel)
{
    struct outcome *outcome = &kernel->outcome;
    outcome->guest_cpu = platform_retired_cpu(kernel->platform);
    outcome->cpu = outcome->guest_cpu + sentry_cpu(kernel);
    outcome->refused_allocations = kernel->ledger.refusals;
}
