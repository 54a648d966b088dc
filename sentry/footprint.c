#include "sentry/footprint.h"

#include "sentry/crowd.h"
#include "sentry/memory/memory.h"

#include <malloc.h>

/* One core touches fresh pages no faster than this, in bytes a nanosecond. */
enum { FILL_RATE = 4 };

/* The sentry's fixed buffers, and the free space that its allocator keeps on purpose. */
#define FREE_WASTE (6 * MIB)
#define WASTE_TO_TRIM (2 * MIB)

/* The host's mappings are counted again once this much memory may hide in them. */
#define MAPPING_DOUBT (2 * MIB)

/* Restored pages are counted again once this much of them may have been copied, and so count twice. */
#define STORED_DOUBT (4 * MIB)

nanoseconds footprint_time_to_fill(const struct kernel *kernel)
{
    uint64_t slack = kernel->ledger.limit / 32 + 4 * MIB;
    uint64_t room = MIN(ledger_room(&kernel->ledger), (uint64_t)INT64_MAX / 2);
    /* One of the tasks is init, which runs no code. */
    uint64_t cores = MIN(platform_host_cpus(kernel->platform), MAX(kernel->tasks.count, 2) - 1);
    return (nanoseconds)((room + slack) / (FILL_RATE * cores));
}

static uint64_t read_waste(const struct kernel *kernel)
{
    uint64_t resident = platform_own_bytes(kernel->platform);
    return resident - MIN(resident, kernel->ledger.own + FREE_WASTE);
}

/* Freed blocks that share a page with live ones stay resident, as does the deepest point of each stack. */
static uint64_t sentry_waste(struct footprint *footprint, const struct kernel *kernel, bool afresh)
{
    uint64_t waste = read_waste(kernel);
    footprint->trimmed_waste = MIN(footprint->trimmed_waste, waste);
    if (waste > (afresh ? 0 : footprint->trimmed_waste + MAX(WASTE_TO_TRIM, waste / 8))) {
        malloc_trim(0);
        waste = footprint->trimmed_waste = read_waste(kernel);
    }
    return waste;
}

/* The host may keep apart two mappings that the sentry has merged. */
static uint64_t hidden_mapping_bytes(struct kernel *kernel, bool afresh)
{
    uint64_t doubt = 0, bytes = 0;
    LIST_FOR_EACH(memory, &kernel->memories, struct memory, link)
        doubt += memory->map.merges * map_host_cost(&memory->map);
    LIST_FOR_EACH(memory, &kernel->memories, struct memory, link) {
        struct map *map = &memory->map;
        if ((doubt > MAPPING_DOUBT && map->merges) || (afresh && map->hidden)) {
            uint64_t count = space_count_mappings(memory->space);
            map->hidden = count - MIN(count, map->tree.count);
            map->merges = 0;
        }
        bytes += map->hidden * map_host_cost(map);
    }
    return bytes;
}

static uint64_t stored_bytes(struct footprint *footprint, struct kernel *kernel, const struct census *census,
                             bool afresh)
{
    uint64_t mapped = 0;
    LIST_FOR_EACH(memory, &kernel->memories, struct memory, link)
        mapped += memory->doomed ? 0 : memory->map.totals.stored;
    if (!mapped)
        return 0;
    uint64_t bound = MIN(mapped, footprint->stored_counted ? footprint->stored : kernel->stored.end);
    footprint->faults_since_stored += census->new_faults;
    uint64_t doubt = MIN(bound, footprint->faults_since_stored * PAGE_BYTES);
    if (!afresh && doubt <= MAX(ledger_room(&kernel->ledger) / 16, STORED_DOUBT))
        return bound;
    footprint->faults_since_stored = 0;
    footprint->stored_counted = true;
    return footprint->stored = stored_count_bytes(kernel);
}

static uint64_t overhead(struct footprint *footprint, struct kernel *kernel, const struct census *census,
                         bool afresh)
{
    return census->page_tables + platform_shared_bytes(kernel->platform) +
           sentry_waste(footprint, kernel, afresh) + hidden_mapping_bytes(kernel, afresh) +
           stored_bytes(footprint, kernel, census, afresh);
}

static uint64_t sweep(struct footprint *footprint, struct kernel *kernel, uint64_t resident)
{
    /* The last sweep's cost may be stale, so also guess a nanosecond for every 50 resident bytes. */
    nanoseconds cost = MAX(footprint->sweep_cost, (nanoseconds)(resident / 50));
    /* In a crowd, the sentry may lose its core midway. */
    if (cost + crowd_delay(kernel) > footprint_time_to_fill(kernel) || platform_has_dying(kernel->platform))
        platform_hold_awake(kernel->platform);
    /* A dying process would take its share of each page out of the sum. */
    platform_reap_dying(kernel->platform);

    nanoseconds began = monotonic_now();
    uint64_t total = 0;
    LIST_FOR_EACH(memory, &kernel->memories, struct memory, link) {
        int64_t size = memory->doomed ? 0 : space_proportional_size(memory->space);
        total += size == -ENODATA ? resident : (uint64_t)MAX(size, 0);
    }
    footprint->swept_at = monotonic_now();
    footprint->sweep_cost = footprint->swept_at - began;
    return MIN(total, resident);
}

static bool may_be_peak(const struct footprint *footprint, const struct kernel *kernel)
{
    return ledger_used(&kernel->ledger) > kernel->outcome.peak_memory &&
           monotonic_now() - footprint->swept_at > REST_FACTOR * footprint->sweep_cost &&
           !platform_has_dying(kernel->platform);
}

bool footprint_check(struct footprint *footprint, struct kernel *kernel, const struct census *census)
{
    struct ledger *ledger = &kernel->ledger;
    fs_resample(kernel->fs);
    uint64_t besides = overhead(footprint, kernel, census, false);

    /* A fault adds at most one page, so both of these bound the true figure. */
    footprint->faults_since_sweep += census->new_faults;
    uint64_t pages = MIN(census->resident, footprint->swept + footprint->faults_since_sweep * PAGE_BYTES);
    ledger->sampled = besides + pages;

    bool exact = census->spaces <= 1;
    uint64_t doubt = pages - MIN(pages, footprint->swept);
    if (!exact && doubt <= ledger_room(ledger) && !ledger_overdrawn(ledger) &&
        !may_be_peak(footprint, kernel)) {
        kernel->outcome.peak_memory = MAX(kernel->outcome.peak_memory, ledger->charged + besides);
        return true;
    }

    footprint->swept = exact ? census->resident : sweep(footprint, kernel, census->resident);
    footprint->faults_since_sweep = 0;
    ledger->sampled = besides + footprint->swept;
    if (ledger_overdrawn(ledger)) {
        platform_hold_awake(kernel->platform);
        ledger->sampled = overhead(footprint, kernel, census, true) + footprint->swept;
    }
    kernel->outcome.peak_memory = MAX(kernel->outcome.peak_memory, ledger_used(ledger));
    return !ledger_overdrawn(ledger);
}
