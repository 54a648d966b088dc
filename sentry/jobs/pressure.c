#include "sentry/jobs/pressure.h"

#include "sentry/budget.h"
#include "sentry/jobs/job.h"
#include "sentry/memory/memory.h"
#include "sentry/stacks/stop.h"

/* Enough for a Python that imports little. */
#define RESERVE (16 * MIB)

/* Enough for a process to be made. If it then outgrows the limit, the largest is killed. */
#define ROOM_TO_START (1 * MIB)

static uint64_t reserve(const struct kernel *kernel)
{
    return MIN(RESERVE, kernel->config.limits.memory / 4);
}

/* A file that is filled through a mapping is caught only by a sample, and so can pass the limit by a little.
 */
static uint64_t stretched_limit(const struct kernel *kernel)
{
    uint64_t limit = kernel->config.limits.memory, stretch = limit / 8 + 2 * RESERVE;
    return limit + MIN(stretch, UINT64_MAX - limit);
}

/* The limit that leaves the reserve above what no kill would free. */
static uint64_t needed_limit(const struct kernel *kernel)
{
    uint64_t needed = kernel->ledger.charged + reserve(kernel) / 2;
    return MIN(MAX(needed, kernel->config.limits.memory), stretched_limit(kernel));
}

static void set_limit(struct kernel *kernel, uint64_t limit)
{
    kernel->ledger.limit = limit;
    kernel->ledger.reserve = limit - kernel->config.limits.memory + reserve(kernel);
}

void pressure_suspend(struct kernel *kernel)
{
    kernel->ledger.limit = stretched_limit(kernel);
}

void pressure_start(struct kernel *kernel)
{
    set_limit(kernel, needed_limit(kernel));
}

static struct memory *living_memory(const struct process *process)
{
    const struct task *task = process ? process_first_task(process) : NULL;
    return task && task->memory && !task->memory->doomed ? task->memory : NULL;
}

static struct process *largest_process(struct kernel *kernel)
{
    struct process *largest = NULL;
    uint64_t most = 0;
    TREE_FOR_EACH(process, &kernel->processes, struct process, node) {
        struct memory *memory = living_memory(process);
        struct space_usage usage;
        if (!memory || space_recent_usage(memory->space, &usage))
            continue;
        uint64_t size = MAX(usage.anonymous, memory->map.totals.stored) + usage.page_tables + usage.shared;
        if (size >= most) {
            most = size;
            largest = process;
        }
    }
    return largest;
}

static void kill_one(struct kernel *kernel)
{
    struct process *standby = kernel->job_table.standby;
    struct process *victim = living_memory(standby) ? standby : largest_process(kernel);
    if (!victim)
        return;
    struct memory *memory = living_memory(victim);
    if (victim->job->state == JOB_RUNNING && !victim->job->stopped) {
        victim->job->out_of_memory = true;
        stacks_note_job_limit(victim->job, RUN_MEMORY_LIMIT, victim);
    }
    TREE_FOR_EACH(process, &kernel->processes, struct process, node)
        if (living_memory(process) == memory)
            process_exit(process, SIGKILL);
    memory_doom(memory);
}

void pressure_check(struct kernel *kernel, bool within_limit)
{
    if (!within_limit)
        kill_one(kernel);
    set_limit(kernel, MIN(kernel->ledger.limit, needed_limit(kernel)));
}

void pressure_make_room(struct kernel *kernel)
{
    if (ledger_room(&kernel->ledger) >= ROOM_TO_START)
        return;
    pressure_start(kernel);
    budget_sample(kernel);
    if (ledger_room(&kernel->ledger) >= ROOM_TO_START)
        return;
    kill_one(kernel);
    budget_sample(kernel);
}
