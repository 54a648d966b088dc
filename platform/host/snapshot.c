#include "platform/snapshot.h"

#include "base/panic.h"
#include "platform/host/state.h"

#include <asm/hwcap2.h>
#include <sys/auxv.h>
#include <sys/platform/x86.h>
#include <unistd.h>

_Static_assert(TRAMPOLINE_AREA_BYTES == REGION_CODE - REGION_TRAMPOLINES, "the trampolines' room");

/* glibc asked at start-up, and `cpuid` traps in a VM. Its usable features leave out those that only concern a
 * kernel, which change with a microcode update. */
static uint64_t usable(unsigned leaf, unsigned reg)
{
    return __x86_get_cpuid_feature_leaf(leaf)->active_array[reg];
}

struct processor_traits platform_traits(const struct platform *platform)
{
    return (struct processor_traits){
        .words = {usable(CPUID_INDEX_1, cpuid_register_index_ecx),
                  usable(CPUID_INDEX_7, cpuid_register_index_ebx),
                  usable(CPUID_INDEX_7, cpuid_register_index_ecx),
                  usable(CPUID_INDEX_7, cpuid_register_index_edx),
                  usable(CPUID_INDEX_80000001, cpuid_register_index_ecx),
                  usable(CPUID_INDEX_7_ECX_1, cpuid_register_index_eax),
                  getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE},
        .vector_features = platform->vectors.features,
        .vector_size = platform->vectors.size,
    };
}

int space_page_states(struct space *space, guest_addr start, size_t pages, unsigned char *states)
{
    const uint64_t present = 1ULL << 63, swapped = 1ULL << 62, of_a_file = 1ULL << 61, exclusive = 1ULL << 56;
    uint64_t entries[PAGE_STATES_MAX];
    ASSERT(pages <= COUNT_OF(entries));
    size_t size = pages * sizeof *entries;
    if (pread(space->handles[HANDLE_PAGEMAP], entries, size, (off_t)(start / PAGE_BYTES * sizeof *entries)) !=
        (long)size)
        return -EIO;
    for (size_t i = 0; i < pages; i++) {
        bool private = entries[i] & (present | swapped) && !(entries[i] & of_a_file);
        states[i] = !private ? PAGE_ABSENT : entries[i] & exclusive ? PAGE_PRIVATE : PAGE_SHARED_PRIVATE;
    }
    return 0;
}

size_t space_save_trampolines(struct space *space, char bytes[TRAMPOLINE_AREA_BYTES])
{
    return space_read(space, bytes, space->platform->region + REGION_TRAMPOLINES, space->trampoline_bytes);
}

/* Only guest threads run trampolines, so nothing is gained by choosing these bytes. */
int space_restore_trampolines(struct space *space, const void *bytes, size_t size)
{
    ASSERT(size <= TRAMPOLINE_AREA_BYTES);
    space->trampoline_bytes = (unsigned)size;
    off_t place = (off_t)(space->platform->region + REGION_TRAMPOLINES);
    return !size || pwrite(space->handles[HANDLE_MEM], bytes, size, place) == (long)size ? 0 : -ENOMEM;
}

bool platform_code_lasts(const struct platform *platform, guest_addr address)
{
    return address < platform->region + REGION_CODE;
}
