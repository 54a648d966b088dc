/* A process that fills each piece of memory before it asks for the next gets the next with its pages in
 * place. The host supplies them in one call, on another core if one is idle, for much less than a fault each.
 */
#pragma once

#include "base/caller.h"

struct memory;

struct growth {
    guest_addr start, end; /* the last piece */
    unsigned streak;       /* of pieces that were filled */
};

/* For a range of private anonymous memory that has just been mapped. */
void growth_note(struct memory *memory, struct growth *growth, guest_addr start, guest_addr end);
