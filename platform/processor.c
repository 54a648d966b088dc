#include "platform/processor.h"

#include <cpuid.h>
#include <sys/auxv.h>

void processor_capabilities(uint64_t capabilities[2])
{
    /* glibc answers for AT_HWCAP with bits of its own. The result is kept, as `cpuid` traps in a VM. */
    static unsigned features;
    if (!features) {
        unsigned unused[3];
        __cpuid(1, unused[0], unused[1], unused[2], features);
    }
    capabilities[0] = features;
    capabilities[1] = getauxval(AT_HWCAP2);
}
