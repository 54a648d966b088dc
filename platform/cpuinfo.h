/* What the processor says of itself, in the words of /proc/cpuinfo. Guest code can ask it the same. */
#pragma once

#include "base/macros.h"

struct processor {
    char vendor[13], name[49];
    unsigned family, model, stepping, highest_leaf;
    unsigned kilohertz;
    unsigned cache_kibibytes, line_bytes;
    unsigned physical_bits, virtual_bits;
    char flags[1024]; /* each follows a space */
};

/* Takes about a millisecond in a virtual machine. */
void processor_describe(struct processor *processor);
