#include "sentry/memory/growth.h"

#include "sentry/memory/memory.h"

#include <string.h>
#include <sys/mman.h>

/* The upper bound is what one wrong guess can waste. */
#define SMALLEST_PIECE (128 * KIB)
#define LARGEST_PIECE (2 * MIB)

enum { PROBES = 4, PROBE_BYTES = 512, EMPTY_PROBES_ALLOWED = 1 };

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

void growth_note_mapping(struct memory *memory, guest_addr start, guest_addr end)
{
    struct growth *growth = &memory->growth;
    struct piece piece = {start, end - start}, *last = growth->pieces;
    if (!may_fill(memory, piece.size))
        return;
    while (last < growth->pieces + COUNT_OF(growth->pieces) && last->size != piece.size)
        last++;
    if (last == growth->pieces + COUNT_OF(growth->pieces))
        last = &growth->pieces[growth->next++ % COUNT_OF(growth->pieces)];
    else if (last->start != start && was_filled(memory, *last))
        space_populate(memory->space, start, piece.size);
    *last = piece;
}

void growth_note_heap(struct memory *memory, guest_addr start, guest_addr end)
{
    /* The end of what lies below is often the very room that was too small. */
    uint64_t size = MIN(start - PAGE_UP(memory->layout.heap_start), 4 * (end - start));
    if (may_fill(memory, end - start) && size >= SMALLEST_PIECE &&
        was_filled(memory, (struct piece){start - size, size}))
        space_populate(memory->space, start, end - start);
}
