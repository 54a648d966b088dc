/* What a program is told about the processor when it starts. */
#pragma once

#include <stdint.h>

/* The values of AT_HWCAP and AT_HWCAP2. */
void processor_capabilities(uint64_t capabilities[2]);
