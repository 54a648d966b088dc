/* Applies a patch to a guest's code. */
#include "platform/host/lifetime.h"
#include "platform/trap/trampoline.h"

#include <unistd.h>

enum { MAX_FUNCTION_BYTES = 8192, TRAMPOLINE_ALIGNMENT = 16 };

bool context_alone(const struct context *context)
{
    LIST_FOR_EACH(other, &context->space->platform->running, struct context, running_link)
        if (other->space == context->space)
            return false;
    return true;
}

int context_patch(struct context *context, guest_addr function)
{
    struct space *space = context->space;
    uint8_t code[MAX_FUNCTION_BYTES];
    size_t size = context->registers.rip - function;
    if (size > sizeof code || space_read(space, code, function, size) != size)
        return -EINVAL;
    if (space->trampoline_bytes + TRAMPOLINE_MAX_BYTES > REGION_CODE - REGION_TRAMPOLINES)
        return -ENOSPC;

    struct patch patch;
    guest_addr trampoline = space->platform->region + REGION_TRAMPOLINES + space->trampoline_bytes;
    if (!patch_plan(code, size, function, trampoline, stub_address(space->platform, stub_patched_entry),
                    &patch))
        return -EINVAL;
    /* Two pages could fail apart, and leave half a jump. */
    if (PAGE_DOWN(patch.place) != PAGE_DOWN(patch.place + JUMP_BYTES - 1))
        return -EINVAL;

    /* Only guest threads run trampolines, so a guest gains nothing by having chosen these bytes. */
    if (pwrite(space->handles[HANDLE_MEM], patch.trampoline, patch.trampoline_bytes, (off_t)trampoline) !=
        (long)patch.trampoline_bytes)
        return -EIO;
    space->trampoline_bytes +=
        (patch.trampoline_bytes + TRAMPOLINE_ALIGNMENT - 1) & -(size_t)TRAMPOLINE_ALIGNMENT;

    /* Another thread could fetch half of the jump. */
    bool holds = !space->held && !context_alone(context);
    if (holds)
        space_hold(space, true);
    size_t written = space_write(space, patch.place, patch.jump, JUMP_BYTES);
    if (holds)
        space_hold(space, false);
    return written == JUMP_BYTES ? 0 : -EIO;
}
