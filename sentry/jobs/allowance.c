#include "sentry/jobs/allowance.h"

#include "sentry/jobs/job.h"
#include "sentry/memory/memory.h"

/* Refining holds every guest, those of other jobs too. */
#define REFINE_INTERVAL (50 * MILLISECOND)

static void wall_limit_reached(struct timer *timer)
{
    job_stop(CONTAINER_OF(timer, struct job, allowance.wall), RUN_WALL_LIMIT, 0);
}

void allowance_init(struct job *job)
{
    job->allowance = (struct allowance){.wall.expired = wall_limit_reached,
                                        .cpu_limit = NEVER,
                                        .refusals_before = job->kernel->ledger.refusals};
    if (job->kernel->config.mode == SENTRY_LASTING)
        job->kernel->outcome.peak_memory = 0;
}

void allowance_clear(struct job *job)
{
    timer_stop(&job->kernel->loop, &job->allowance.wall);
    if (job->kernel->job_table.served == job)
        job->kernel->job_table.served = NULL;
}

/* A process is in no count between its end and its reaping, so the sum may dip. */
static void settle(struct allowance *allowance)
{
    allowance->guest = MAX(allowance->guest, allowance->past + allowance->living);
    allowance->living = allowance->doubt = 0;
}

void allowance_arm(struct job *job, nanoseconds timeout, nanoseconds cpu_time)
{
    struct allowance *allowance = &job->allowance;
    struct space_usage usage;
    if (cpu_time != NEVER) {
        LIST_FOR_EACH(memory, &job->kernel->memories, struct memory, link)
            if (memory->account == job->id && !space_recent_usage(memory->space, &usage))
                allowance->living += usage.cpu;
        settle(allowance);
    }
    allowance->cpu_limit = time_add(allowance->guest + allowance->sentry, MAX(cpu_time, 0));
    timer_start(&job->kernel->loop, &allowance->wall, deadline_after(MAX(timeout, 0)));
}

void allowance_adopt_memory(struct job *job, struct memory *memory)
{
    struct space_usage usage;
    if (memory->account == job->id)
        return;
    memory_charge_to(memory, job->id);
    if (!job_is_main(job) && !space_recent_usage(memory->space, &usage))
        job->allowance.past -= usage.cpu;
}

void allowance_note_usage(struct job *job, struct process *command)
{
    const struct usage *own = &command->past_usage, *children = &command->children_usage;
    nanoseconds counted =
        time_add(time_add(own->user, own->system), time_add(children->user, children->system));
    job->outcome.guest_cpu = job->adopted ? 0 : MIN(counted, NEVER / 4);
}

void allowance_report(struct job *job)
{
    const struct allowance *allowance = &job->allowance;
    struct kernel *kernel = job->kernel;
    struct outcome *outcome = &job->outcome;
    timer_stop(&kernel->loop, &job->allowance.wall);
    outcome->guest_cpu = MAX(outcome->guest_cpu, allowance->guest);
    outcome->cpu = outcome->guest_cpu + allowance->sentry;
    outcome->peak_memory = allowance->peak_memory;
    outcome->refused_allocations = kernel->ledger.refusals - allowance->refusals_before;
}

nanoseconds allowances_begin_turn(struct kernel *kernel, struct job *job)
{
    kernel->job_table.served = job;
    return kernel->config.mode == SENTRY_LASTING ? monotonic_now() : 0;
}

void allowances_end_turn(struct kernel *kernel, nanoseconds began)
{
    struct job *job = TAKE(kernel->job_table.served);
    if (began)
        *(job ? &job->allowance.turns : &kernel->job_table.own_turns) += monotonic_now() - began;
}

void allowances_retire(void *kernel, uint64_t account, nanoseconds cpu)
{
    struct job *job = job_find(kernel, account);
    if (job)
        job->allowance.past += cpu;
}

void allowances_count(const struct memory *memory, const struct space_usage *usage)
{
    struct job *job = job_find(memory->kernel, memory->account);
    if (!job)
        return;
    job->allowance.living += usage->cpu;
    job->allowance.doubt += usage->cpu_doubt;
}

/* With no turn to go by, the time went on timers and the network, or on the turn that is not over yet. */
static void share_out(struct job_table *table, nanoseconds sentry_cpu)
{
    nanoseconds spent = MAX(sentry_cpu - table->sentry_seen, 0), turns = table->own_turns;
    table->sentry_seen += spent;
    table->own_turns = 0;
    TREE_FOR_EACH(job, &table->by_id, struct job, node)
        turns += job->allowance.turns;
    if (!turns) {
        TREE_FOR_EACH(job, &table->by_id, struct job, node)
            turns += job->allowance.turns =
                table->served ? job == table->served : !list_empty(&job->processes);
    }
    TREE_FOR_EACH(job, &table->by_id, struct job, node) {
        if (!job->allowance.turns)
            continue;
        nanoseconds share = (nanoseconds)((double)spent * (double)job->allowance.turns / (double)turns);
        job->allowance.sentry += share;
        job->allowance.turns = 0;
        table->sentry_shared += share;
    }
}

nanoseconds allowances_check(struct kernel *kernel, nanoseconds sentry_cpu, bool *refine)
{
    struct job_table *table = &kernel->job_table;
    nanoseconds now = monotonic_now(), soonest = NEVER, cores = platform_host_cpus(kernel->platform);
    share_out(table, sentry_cpu);
    TREE_FOR_EACH(job, &table->by_id, struct job, node) {
        struct allowance *allowance = &job->allowance;
        nanoseconds doubt = allowance->doubt;
        settle(allowance);
        if (job->stopped || list_empty(&job->processes))
            continue;
        nanoseconds left = allowance->cpu_limit - allowance->guest - allowance->sentry;
        if (left <= 0)
            job_stop(job, RUN_CPU_LIMIT, 0);
        else if (now >= timer_deadline(&allowance->wall))
            job_stop(job, RUN_WALL_LIMIT, 0);
        else
            soonest = MIN(soonest, left / cores);
        *refine |= !job->stopped && doubt > left && now >= table->refine_after;
    }
    if (*refine)
        table->refine_after = now + REFINE_INTERVAL;
    return soonest;
}

void allowances_note_peak(struct kernel *kernel)
{
    uint64_t peak = kernel->outcome.peak_memory;
    kernel->job_table.peak_memory = MAX(kernel->job_table.peak_memory, peak);
    TREE_FOR_EACH(job, &kernel->job_table.by_id, struct job, node)
        job->allowance.peak_memory = MAX(job->allowance.peak_memory, peak);
}
