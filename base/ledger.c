#include "base/ledger.h"

#include "base/panic.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

/* What the allocator spends on a block besides its contents. */
enum { BLOCK_OVERHEAD = 16 };

/* A block is admitted by its size and charged by its cost, so the last one may pass the limit a little. */
#define ROUNDING ((uint64_t)4 * BLOCK_OVERHEAD)

/* A guest that has been refused an allocation needs a few more pages to handle the error. */
#define GRACE (1 * MIB)

bool ledger_overdrawn(const struct ledger *ledger)
{
    uint64_t grace = ledger->refusals ? GRACE : ROUNDING;
    return ledger_used(ledger) > grace && ledger_used(ledger) - grace > ledger->limit;
}

bool ledger_admits(struct ledger *ledger, uint64_t bytes)
{
    if (bytes <= ledger_room(ledger))
        return true;
    ledger->refusals++;
    return false;
}

static uint64_t block_cost(void *memory)
{
    return memory ? malloc_usable_size(memory) + BLOCK_OVERHEAD : 0;
}

/* `bytes` may be negated. */
static void charge_own(struct ledger *ledger, uint64_t bytes)
{
    ledger->charged += bytes;
    ledger->own += bytes;
}

int ledger_charge(struct ledger *ledger, uint64_t bytes)
{
    if (!ledger_admits(ledger, bytes))
        return -ENOMEM;
    ledger->charged += bytes;
    return 0;
}

void ledger_force_charge(struct ledger *ledger, uint64_t bytes)
{
    ledger->charged += bytes;
}

void ledger_uncharge(struct ledger *ledger, uint64_t bytes)
{
    ASSERT(ledger->charged >= bytes);
    ledger->charged -= bytes;
}

void *ledger_realloc(struct ledger *ledger, void *memory, size_t size)
{
    uint64_t before = block_cost(memory);
    if (size > before && !ledger_admits(ledger, size - before))
        return NULL;
    void *moved = realloc(memory, MAX(size, 1));
    if (moved)
        charge_own(ledger, block_cost(moved) - before);
    return moved;
}

void *ledger_alloc_raw(struct ledger *ledger, size_t size)
{
    return ledger_realloc(ledger, NULL, size);
}

void *ledger_alloc(struct ledger *ledger, size_t size)
{
    void *memory = ledger_admits(ledger, size) ? calloc(1, MAX(size, 1)) : NULL;
    charge_own(ledger, block_cost(memory));
    return memory;
}

char *ledger_strdup(struct ledger *ledger, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = ledger_alloc_raw(ledger, size);
    return copy ? memcpy(copy, text, size) : NULL;
}

void ledger_free(struct ledger *ledger, void *memory)
{
    ledger_uncharge(ledger, block_cost(memory));
    ledger->own -= block_cost(memory);
    free(memory);
}
