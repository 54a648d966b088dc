/* Measures the memory that the ledger cannot count as it is handed out: the guests' pages and page tables,
 * the host's records of their mappings, and what the sentry's own heap and stacks hold beyond their charge.
 */
#pragma once

#include "sentry/kernel.h"

struct footprint {
    /* Processes share pages after a fork, and only a sweep of their page tables tells how many. */
    uint64_t swept; /* bytes, at the last one */
    uint64_t faults_since_sweep;
    nanoseconds swept_at, sweep_cost;

    /* Restored pages count until they are copied or unmapped, so the last count stays an upper bound. */
    uint64_t stored, faults_since_stored;
    bool stored_counted;

    uint64_t trimmed_waste; /* what the sentry's heap could not give back, the last time that it tried */
};

/* The sums over all guest processes of what is cheap to read. */
struct census {
    uint64_t resident, page_tables, new_faults;
    unsigned spaces;
};

/* Far from a limit, each way of measuring takes at most one part in this many of the time. */
enum { REST_FACTOR = 200 };

/* Sets the ledger's `sampled` and the run's peak, and tells whether the sandbox is within its limit. It may
 * hold the guests, and then leaves it to the caller to release them. */
bool footprint_check(struct footprint *footprint, struct kernel *kernel, const struct census *census);

/* How long the guests need to pass the memory limit by more than a little. */
nanoseconds footprint_time_to_fill(const struct kernel *kernel);
