/* Counts of repeated events, in fixed space. A zeroed tally is empty. Once it is full, new kinds of event
 * are counted together under TALLY_OTHERS. */
#pragma once

#include "base/macros.h"

enum { TALLY_MAX = 100 };

#define TALLY_OTHERS "(others)"

struct tally_entry {
    uint64_t count;
    char kind[64];
    char target[320];
};

struct tally {
    size_t size;
    struct tally_entry entries[TALLY_MAX + 1];
};

/* Text that is too long is cut. Gives the index of the entry. */
size_t tally_add(struct tally *tally, const char *kind, const char *target, uint64_t count);
