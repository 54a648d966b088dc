#include "platform/trap/trampoline.h"

#include "platform/registers.h"
#include "platform/trap/decode.h"

#include <string.h>

enum { MAX_MOVED = 8, JUMP_OPCODE = 0xe9 };

/* Finds where the instructions to be moved start, by decoding from the start of the function. */
static bool find_first_moved(const uint8_t *code, size_t site, size_t *first)
{
    unsigned moved = 0; /* how many lie from `*first` on; 0 if there is no candidate */
    size_t at = 0;
    for (struct instruction instruction; at < site; at += instruction.length) {
        if (!decode_instruction(code + at, site - at, &instruction))
            return false;
        if (instruction.kind == INSTRUCTION_FIXED) {
            moved = 0;
        } else if (instruction.length >= JUMP_BYTES) {
            *first = at;
            moved = 1;
        } else if (moved) {
            moved++;
        }
    }
    return moved && moved <= MAX_MOVED;
}

/* Stores the displacement from `origin` to `target`, if it fits. */
static bool aim(uint8_t *field, guest_addr origin, guest_addr target)
{
    int64_t distance = (int64_t)(target - origin);
    int32_t narrow = (int32_t)distance;
    memcpy(field, &narrow, sizeof narrow);
    return narrow == distance;
}

/* Appends an instruction whose displacement lies at `field`. */
static bool emit(struct patch *patch, guest_addr trampoline, const uint8_t *code, size_t size, size_t field,
                 guest_addr target)
{
    uint8_t *place = memcpy(patch->trampoline + patch->trampoline_bytes, code, size);
    patch->trampoline_bytes += size;
    return !field || aim(place + field, trampoline + patch->trampoline_bytes, target);
}

bool patch_plan(const uint8_t *code, size_t size, guest_addr address, guest_addr trampoline, guest_addr stub,
                struct patch *patch)
{
    static const uint8_t syscall[] = {0x0f, 0x05}, load_rcx[7] = {0x48, 0x8d, 0x0d},
                         jump[JUMP_BYTES] = {JUMP_OPCODE};
    size_t site = size - SYSCALL_INSTRUCTION_BYTES, first = 0;
    if (size < sizeof syscall || memcmp(code + site, syscall, sizeof syscall) != 0 ||
        !find_first_moved(code, site, &first))
        return false;

    *patch = (struct patch){.place = address + first, .jump = {JUMP_OPCODE}};
    bool fits = aim(patch->jump + 1, patch->place + JUMP_BYTES, trampoline);
    struct instruction instruction;
    for (size_t at = first; at < site && decode_instruction(code + at, site - at, &instruction);
         at += instruction.length) {
        guest_addr target = address + at + instruction.length + (guest_addr)(int64_t)instruction.displacement;
        const uint8_t branch[6] = {0x0f, 0x80 | instruction.condition};
        if (instruction.kind == INSTRUCTION_BRANCH)
            fits &= emit(patch, trampoline, branch, sizeof branch, 2, target);
        else
            fits &=
                emit(patch, trampoline, code + at, instruction.length, instruction.displacement_at, target);
    }
    return fits && emit(patch, trampoline, load_rcx, sizeof load_rcx, 3, address + size) &&
           emit(patch, trampoline, jump, sizeof jump, 1, stub);
}
