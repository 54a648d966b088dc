#include "sentry/memory/growth.h"

#include "sentry/memory/memory.h"

#include <string.h>
#include <sys/mman.h>

/* The upper bound is what one wrong guess can waste. */
#define SMALLEST_PIECE (128 * KIB)
#define LARGEST_PIECE (2 * MIB)

enum { PROBES = 4, PROBE_BYTES = 512, EMPTY_PROBES_ALLOWED = 1, STREAK_TO_LEAD = 3 };

static bool may_fill(const struct memory *memory, uint64_t size)
{
    const struct ledger *ledger = &memory->kernel->ledger;
    return size >= SMALLEST_PIECE && size <= LARGEST_PIECE &&
           ledger_room(ledger) > MAX(ledger->limit / 2, 16 * LARGEST_PIECE);
}

/* Pages that were put in place are resident whether or not the guest has used them, so their contents decide.
 */
static bool was_filled(struct memory *memory, struct piece piece)
{
    static const char zeros[PROBE_BYTES];
    bool anonymous;
    if (memory_accessible(memory, piece.start, piece.size, PROT_WRITE, &anonymous) < piece.size || !anonymous)
        return false;
    unsigned empty = 0;
    for (size_t i = 0; i < PROBES && empty <= EMPTY_PROBES_ALLOWED; i++) {
        char bytes[PROBE_BYTES];
        guest_addr place = PAGE_DOWN(piece.start + piece.size * (2 * i + 1) / PROBES / 2);
        empty += space_read(memory->space, bytes, place, sizeof bytes) != sizeof bytes ||
                 !memcmp(bytes, zeros, sizeof bytes);
    }
    return empty <= EMPTY_PROBES_ALLOWED;
}

static void fill(struct memory *memory, struct piece piece)
{
    struct growth *growth = &memory->growth;
    struct platform *platform = memory->kernel->platform;
    guest_addr next = 0;
    if (piece.streak >= STREAK_TO_LEAD) {
        platform_expect_work(platform);
        next = platform_has_own_core(platform) ? spare_promise(memory, piece.size) : 0;
    }
    if (next)
        space_populate(memory->space, next, piece.size);
    else if (piece.start != growth->filled_ahead)
        space_populate(memory->space, piece.start, piece.size);
    if (next || piece.start == growth->filled_ahead)
        growth->filled_ahead = next;
}

void growth_note_mapping(struct memory *memory, guest_addr start, guest_addr end)
{
    struct growth *growth = &memory->growth;
    struct piece piece = {start, end - start, 0}, *last = growth->pieces;
    if (!may_fill(memory, piece.size))
        return;
    while (last < growth->pieces + COUNT_OF(growth->pieces) && last->size != piece.size)
        last++;
    if (last == growth->pieces + COUNT_OF(growth->pieces))
        last = &growth->pieces[growth->next++ % COUNT_OF(growth->pieces)];
    else if (last->start != start && was_filled(memory, *last))
        piece.streak = MIN(last->streak + 1, STREAK_TO_LEAD);
    if (piece.streak)
        fill(memory, piece);
    *last = piece;
}

void growth_note_heap(struct memory *memory, guest_addr start, guest_addr end)
{
    /* The end of what lies below is often the very room that was too small. */
    uint64_t size = MIN(start - PAGE_UP(memory->layout.heap_start), 4 * (end - start));
    if (may_fill(memory, end - start) && size >= SMALLEST_PIECE &&
        was_filled(memory, (struct piece){start - size, size, 0}))
        space_populate(memory->space, start, end - start);
}
