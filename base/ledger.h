/* The ledger counts the memory that the sandbox holds for its guests. Every object whose number or size
 * a guest controls is allocated here, or charged here if the host holds it. */
#pragma once

#include "base/macros.h"

struct ledger {
    uint64_t limit;    /* --memory */
    uint64_t charged;  /* the sentry's objects and file data */
    uint64_t own;      /* the part of `charged` that lies in the sentry's private memory */
    uint64_t sampled;  /* what only the host can count, such as the guests' pages, at the last sample */
    uint64_t reserve;  /* the last part of the limit, which files may not take */
    uint64_t refusals; /* requests that the limit turned down */
    bool (*still_within)(struct ledger *ledger); /* optional */
};

static inline uint64_t ledger_used(const struct ledger *ledger)
{
    return ledger->charged + ledger->sampled;
}

static inline uint64_t ledger_room(const struct ledger *ledger)
{
    return ledger->limit - MIN(ledger->limit, ledger_used(ledger));
}

static inline uint64_t ledger_file_room(const struct ledger *ledger)
{
    return ledger_room(ledger) - MIN(ledger_room(ledger), ledger->reserve);
}

/* Whether a file may grow by this much and leave the reserve whole. It counts a refusal. */
static inline bool ledger_spares(struct ledger *ledger, uint64_t bytes)
{
    bool spares = !ledger->reserve || bytes <= ledger_file_room(ledger);
    ledger->refusals += !spares;
    return spares;
}

/* Whether there is room. It counts a refusal, and charges nothing. */
bool ledger_admits(struct ledger *ledger, uint64_t bytes);

/* Call between the steps of long work that cannot yield. It checks every budget, and lets no task run.
 * Gives -EINTR once the sandbox is stopping. */
static inline int ledger_keep_watch(struct ledger *ledger)
{
    return !ledger->still_within || ledger->still_within(ledger) ? 0 : -EINTR;
}

/* -ENOMEM past the limit. */
int ledger_charge(struct ledger *ledger, uint64_t bytes);

/* For memory that is already in use. Past the limit, the next sample stops the sandbox. */
void ledger_force_charge(struct ledger *ledger, uint64_t bytes);
void ledger_uncharge(struct ledger *ledger, uint64_t bytes);

/* Each gives NULL past the limit. The result goes back through ledger_free. */
void *ledger_alloc(struct ledger *ledger, size_t size); /* zeroed */
void *ledger_alloc_raw(struct ledger *ledger, size_t size);
void *ledger_realloc(struct ledger *ledger, void *memory, size_t size); /* on failure `memory` stays */
char *ledger_strdup(struct ledger *ledger, const char *text);

/* Accepts NULL. */
void ledger_free(struct ledger *ledger, void *memory);

/* Whether use is so far past the limit that the guest has to be stopped. */
bool ledger_overdrawn(const struct ledger *ledger);
