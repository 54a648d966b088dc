/* Plans the patch of one call site.
 *
 * `syscall` is too short to hold a jump. So the nearest earlier instruction that is long enough becomes a
 * jump to a trampoline, which repeats the instructions from there to the site and then enters the stub.
 * Exactly one whole instruction changes, so code that jumps anywhere else still works, and merely traps. */
#pragma once

#include "base/macros.h"

enum { JUMP_BYTES = 5, TRAMPOLINE_MAX_BYTES = 160 };

struct patch {
    guest_addr place;
    uint8_t jump[JUMP_BYTES];
    uint8_t trampoline[TRAMPOLINE_MAX_BYTES];
    size_t trampoline_bytes;
};

/* `code` runs from the start of a function, at `address`, to the end of the syscall instruction. False if
 * the site cannot be patched safely. */
bool patch_plan(const uint8_t *code, size_t size, guest_addr address, guest_addr trampoline, guest_addr stub,
                struct patch *patch);
