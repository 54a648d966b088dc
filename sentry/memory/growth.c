#include "sentry/memory/growth.h"

#include "sentry/memory/memory.h"

#include <string.h>
#include <sys/mman.h>

/* The upper bound is what one wrong guess can waste. */
#define SMALLEST_PIECE (128 * KIB)
#define LARGEST_PIECE (2 * MIB)

enum { STREAK_TO_START = 2, PROBES = 3, PROBE_BYTES = 256 };

/* Pages that were put in place are resident whether or not the guest has used them, so their contents decide.
 */
static bool was_filled(struct memory *memory, const struct growth *growth)
{
    static const char zeros[PROBE_BYTES];
    size_t size = growth->end - growth->start;
    bool anonymous;
    if (!size || memory_accessible(memory, growth->start, size, PROT_WRITE, &anonymous) < size || !anonymous)
        return false;
    for (size_t i = 1; i <= PROBES; i++) {
        char bytes[PROBE_BYTES];
        guest_addr place = PAGE_DOWN(growth->start + size * i / (PROBES + 1));
        if (space_read(memory->space, bytes, place, sizeof bytes) != sizeof bytes ||
            !memcmp(bytes, zeros, sizeof bytes))
            return false;
    }
    return true;
}

void growth_note(struct memory *memory, struct growth *growth, guest_addr start, guest_addr end)
{
    const struct ledger *ledger = &memory->kernel->ledger;
    if (end - start < SMALLEST_PIECE || end - start > LARGEST_PIECE)
        return;
    bool reused = start < growth->end && end > growth->start;
    unsigned streak = !reused && was_filled(memory, growth) ? MIN(growth->streak + 1, STREAK_TO_START) : 0;
    *growth = (struct growth){start, end, streak};
    if (streak == STREAK_TO_START && ledger_room(ledger) > MAX(ledger->limit / 2, 16 * LARGEST_PIECE))
        space_populate(memory->space, start, end - start);
}
