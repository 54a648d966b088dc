/* A process that fills each piece of memory before it asks for the next gets the next with its pages in
 * place. The host supplies them in one call, on another core if one is idle, for much less than a fault each.
 * With an idle core, a steady run of large pieces is filled one piece ahead. */
#pragma once

#include "base/caller.h"

struct memory;

/* The last mapping of each of a few sizes. */
struct growth {
    struct piece {
        guest_addr start;
        uint64_t size;
        unsigned streak; /* of filled ones, just before it */
    } pieces[8];
    unsigned next;
    guest_addr filled_ahead; /* the piece that is yet to be asked for, or 0 */
};

/* Each is for a range of private anonymous memory that has just been mapped. */
void growth_note_mapping(struct memory *memory, guest_addr start, guest_addr end);
void growth_note_heap(struct memory *memory, guest_addr start, guest_addr end);
