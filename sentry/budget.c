#include "sentry/budget.h"

#include "sentry/crowd.h"
#include "sentry/footprint.h"
#include "sentry/jobs/job.h"
#include "sentry/jobs/pressure.h"
#include "sentry/memory/memory.h"

#define MIN_INTERVAL (1 * MILLISECOND)
#define USUAL_INTERVAL (10 * MILLISECOND)
#define CROWD_TURN (5 * MILLISECOND)
#define MAX_INTERVAL (100 * MILLISECOND)

/* How far CPU use may run ahead of --cpus, or save up, for each core. The host may count in steps of 10 ms.
 */
#define CPU_BURST (30 * MILLISECOND)

struct budget {
    struct kernel *kernel;
    struct timer wall_timer, sample_timer;
    bool throttled;
    bool fell_quiet; /* in this turn of the loop */
    bool saw_crowd;  /* at the last sample */

    nanoseconds sampled_at, guest_cpu, cpu_credit;
    nanoseconds census_cost; /* in CPU time */
    nanoseconds cpu_safe_until;
    uint64_t last_faults; /* between the last two samples */
    size_t tasks_seen;    /* when the next sample was set */
    struct footprint footprint;
};

static bool is_lasting(const struct kernel *kernel)
{
    return kernel->config.mode == SENTRY_LASTING;
}

static struct census take_census(struct kernel *kernel, nanoseconds *cpu, nanoseconds *cpu_doubt)
{
    struct census census = {0};
    LIST_FOR_EACH(memory, &kernel->memories, struct memory, link) {
        struct space_usage usage;
        if (space_recent_usage(memory->space, &usage))
            continue;
        uint64_t faults = usage.minor_faults + usage.major_faults;
        *cpu += usage.cpu;
        *cpu_doubt += usage.cpu_doubt;
        if (is_lasting(kernel))
            allowances_count(memory, &usage);
        if (memory->doomed)
            continue;
        census.resident += usage.anonymous;
        census.page_tables += usage.page_tables;
        census.new_faults += faults - memory->faults_seen;
        memory->faults_seen = faults;
        census.spaces++;
    }
    return census;
}

static nanoseconds sentry_cpu(const struct kernel *kernel)
{
    nanoseconds work = clock_read(CLOCK_PROCESS_CPUTIME_ID) - platform_spin_time(kernel->platform);
    return MAX(work, 0);
}

/* The guests are to be held while they are ahead of --cpus. */
static void throttle(struct budget *budget, nanoseconds elapsed, nanoseconds used)
{
    struct kernel *kernel = budget->kernel;
    nanoseconds cpus = kernel->config.limits.cpus;
    if (cpus >= platform_host_cpus(kernel->platform))
        return;
    budget->cpu_credit = MIN(budget->cpu_credit + MIN(elapsed, SECOND) * cpus - used, CPU_BURST * cpus);
    bool was = budget->throttled;
    budget->throttled = budget->cpu_credit < (was ? 0 : -CPU_BURST * cpus);
}

static nanoseconds cpu_left(const struct budget *budget)
{
    return budget->kernel->config.limits.cpu_time - budget->guest_cpu - sentry_cpu(budget->kernel);
}

/* Has each process read its own clock, with the guests held so that they cannot forge the answers. */
static void refine_cpu(struct kernel *kernel)
{
    platform_hold_awake(kernel->platform);
    LIST_FOR_EACH(memory, &kernel->memories, struct memory, link)
        space_refine_cpu(memory->space);
}

/* Returns how long the guests need to reach the limit. */
static nanoseconds check_cpu(struct budget *budget, nanoseconds total, nanoseconds doubt, nanoseconds now)
{
    struct kernel *kernel = budget->kernel;
    nanoseconds cores = platform_host_cpus(kernel->platform);
    /* A running handler may have orders of its own waiting for a mapper. */
    bool refines = doubt && now >= budget->cpu_safe_until && !kernel->current &&
                   cpu_left(budget) - MAX(total - budget->guest_cpu, 0) < doubt + USUAL_INTERVAL * cores;
    if (refines) {
        refine_cpu(kernel);
        total = platform_refined_cpu(kernel->platform);
    }

    /* A process is in no count between its end and its reaping. */
    nanoseconds used = MAX(total - budget->guest_cpu, 0);
    budget->guest_cpu += used;
    throttle(budget, now - budget->sampled_at, used);
    budget->sampled_at = now;

    nanoseconds left = cpu_left(budget);
    if (left <= 0)
        kernel_stop(kernel, RUN_CPU_LIMIT, 0);
    if (refines)
        budget->cpu_safe_until = now + left / cores;
    return MAX((left - doubt) / cores, MIN(budget->cpu_safe_until - now, left / cores));
}

/* Returns how soon to look again. */
static nanoseconds check_jobs(struct kernel *kernel, bool within_memory)
{
    bool refines = false;
    allowances_note_peak(kernel);
    pressure_check(kernel, within_memory);
    nanoseconds interval = allowances_check(kernel, sentry_cpu(kernel), &refines);
    if (refines && !kernel->current)
        refine_cpu(kernel);
    return refines || !within_memory ? 0 : interval;
}

/* Guests that outnumber the cores leave the sentry only a share of one, and run on while it measures. */
static bool census_would_be_late(const struct budget *budget)
{
    const struct kernel *kernel = budget->kernel;
    unsigned cores = platform_host_cpus(kernel->platform);
    nanoseconds delay = budget->census_cost * (platform_running_count(kernel->platform) / cores);
    /* A hold costs each process a stop and a start, which would starve a crowd that is not growing. */
    bool growing = budget->last_faults * PAGE_BYTES > kernel->ledger.limit / 32;
    /* What is left was last known at the sample before this one. */
    nanoseconds reach = delay + monotonic_now() - budget->sampled_at;
    return delay > MIN_INTERVAL &&
           (reach > cpu_left(budget) / cores || (growing && reach > footprint_time_to_fill(kernel)));
}

/* A crowd would make a limit late, so for the last stretch it takes turns. */
static bool crowd_nears_a_limit(const struct budget *budget, nanoseconds delay, nanoseconds cpu_interval)
{
    const struct kernel *kernel = budget->kernel;
    /* A crowd that has just formed has yet to show what it does. */
    bool growing = !budget->saw_crowd || budget->last_faults * PAGE_BYTES > kernel->ledger.limit / 256;
    /* Both the delay and the time to fill are worst cases, so half of the first is margin enough. */
    nanoseconds stretch = MAX(delay / 2, 2 * USUAL_INTERVAL);
    return delay && (cpu_interval < delay || (growing && footprint_time_to_fill(kernel) < stretch));
}

void budget_sample(struct kernel *kernel)
{
    struct budget *budget = kernel->budget;
    bool quiet = !kernel->current && list_empty(&kernel->runnable) && platform_quiet(kernel->platform);
    bool held = census_would_be_late(budget);
    if (held)
        platform_hold_awake(kernel->platform);

    nanoseconds now = monotonic_now(), began = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    nanoseconds cpu = platform_retired_cpu(kernel->platform), cpu_doubt = 0;
    struct census census = take_census(kernel, &cpu, &cpu_doubt);
    budget->census_cost = clock_read(CLOCK_PROCESS_CPUTIME_ID) - began;
    budget->last_faults = census.new_faults;
    bool within = footprint_check(&budget->footprint, kernel, &census);
    if (!within && !is_lasting(kernel))
        kernel_stop(kernel, RUN_MEMORY_LIMIT, 0);
    nanoseconds cpu_interval = check_cpu(budget, cpu, cpu_doubt, now);
    if (is_lasting(kernel))
        cpu_interval = check_jobs(kernel, within);
    nanoseconds delay = crowd_delay(kernel);
    bool thinned =
        !kernel->stopping && !budget->throttled && crowd_nears_a_limit(budget, delay, cpu_interval);
    budget->saw_crowd = delay;
    if (kernel->stopping || thinned)
        platform_hold_awake(kernel->platform);
    else
        platform_hold(kernel->platform, budget->throttled);
    if (thinned)
        platform_release_few(kernel->platform);

    /* --cpus is kept by sampling alone. */
    bool paced = kernel->config.limits.cpus < platform_host_cpus(kernel->platform) && kernel->tasks.count > 1;
    nanoseconds rest = (paced ? REST_FACTOR / 2 : REST_FACTOR) * budget->census_cost;
    /* Frequent samples serve the report's peak, which moves only while pages are being touched. */
    nanoseconds usual = paced ? USUAL_INTERVAL : census.new_faults ? 2 * USUAL_INTERVAL : MAX_INTERVAL;
    nanoseconds interval = MIN(MAX(usual, rest), MAX_INTERVAL);
    /* Guests that were not held have run on since the census began. */
    nanoseconds spent = held ? 0 : monotonic_now() - now;
    interval = MIN(interval, MIN(cpu_interval, footprint_time_to_fill(kernel)) - spent);
    /* A crowd is looked at before the last stretch begins. */
    if (budget->saw_crowd)
        interval = MIN(interval, MAX(cpu_interval - delay, CROWD_TURN));
    budget->tasks_seen = kernel->tasks.count;
    budget->fell_quiet = quiet && list_empty(&kernel->runnable) && !budget->throttled;
    timer_start(&kernel->loop, &budget->sample_timer,
                budget->fell_quiet ? NEVER : deadline_after(MAX(interval, MIN_INTERVAL)));
}

static void sample_due(struct timer *timer)
{
    budget_sample(CONTAINER_OF(timer, struct budget, sample_timer)->kernel);
}

static void wall_limit_reached(struct timer *timer)
{
    struct kernel *kernel = CONTAINER_OF(timer, struct budget, wall_timer)->kernel;
    kernel_stop(kernel, RUN_WALL_LIMIT, 0);
    platform_hold_awake(kernel->platform);
}

void budget_note_running(struct kernel *kernel)
{
    struct budget *budget = kernel->budget;
    nanoseconds due = timer_deadline(&budget->sample_timer);
    /* A crowd is looked at as it forms, while the sentry still has a core. */
    if (!budget->saw_crowd && is_crowd(kernel, platform_running_count(kernel->platform))) {
        nanoseconds rest = MAX(4 * budget->census_cost, MIN_INTERVAL);
        timer_start(&kernel->loop, &budget->sample_timer, MIN(due, budget->sampled_at + rest));
        return;
    }
    if (due != NEVER && kernel->tasks.count <= budget->tasks_seen)
        return;
    budget->tasks_seen = kernel->tasks.count;
    /* More tasks fill memory faster than the last sample allowed for. */
    nanoseconds usual = due == NEVER ? USUAL_INTERVAL : 2 * USUAL_INTERVAL;
    nanoseconds wanted = deadline_after(MIN(usual, footprint_time_to_fill(kernel)));
    timer_start(&kernel->loop, &budget->sample_timer, MIN(due, wanted));
}

void budget_note_woken(struct kernel *kernel)
{
    if (!kernel->budget->fell_quiet)
        budget_note_running(kernel);
    kernel->budget->fell_quiet = false;
}

void budget_keep_watch(struct kernel *kernel)
{
    struct budget *budget = kernel->budget;
    if (kernel->stopping)
        return;
    budget_note_running(kernel);
    nanoseconds now = monotonic_now();
    if (now >= timer_deadline(&budget->wall_timer))
        wall_limit_reached(&budget->wall_timer);
    else if (now >= timer_deadline(&budget->sample_timer))
        budget_sample(kernel);
}

static bool still_within(struct ledger *ledger)
{
    struct kernel *kernel = CONTAINER_OF(ledger, struct kernel, ledger);
    /* Before the first task there is no guest to watch, and perhaps no tree to measure. */
    if (kernel->current)
        budget_keep_watch(kernel);
    return !kernel->current || !(kernel->stopping || (is_lasting(kernel) && kernel->current->dying));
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
    kernel->ledger.still_within = still_within;
    timer_start(&kernel->loop, &budget->wall_timer, deadline_after(kernel->config.limits.timeout));
    return 0;
}

nanoseconds budget_guest_cpu(const struct kernel *kernel)
{
    return kernel->budget->guest_cpu;
}

void budget_report(struct kernel *kernel)
{
    struct outcome *outcome = &kernel->outcome;
    outcome->guest_cpu = platform_retired_cpu(kernel->platform);
    outcome->cpu = outcome->guest_cpu + sentry_cpu(kernel);
    outcome->refused_allocations = kernel->ledger.refusals;
}
