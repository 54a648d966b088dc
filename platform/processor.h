/* What a program is told about the processor when it starts. */
#pragma once

#include "platform/stub/layout.h"

#include <stdint.h>

/* The values of AT_HWCAP and AT_HWCAP2. */
void processor_capabilities(uint64_t capabilities[2]);

/* It makes no host call. */
static inline int current_cpu(void)
{
    unsigned limit = 0;
    __asm__ volatile("lsl %1, %0" : "+r"(limit) : "r"((unsigned)CPU_SEGMENT) : "cc");
    return (int)(limit & CPU_MASK);
}
