/* Inputs and outputs that travel in the mailbox, which is far cheaper than reaching in from outside. */
#include "platform/host/state.h"
#include "platform/trap/spinner.h"

#include <string.h>

enum { WRITE_AREA_BYTES = SLOT_QUOTES - SLOT_WRITES };

static size_t record_bytes(size_t size)
{
    return sizeof(struct window) + ((size + 15) & ~(size_t)15);
}

static void forget_windows(struct context *context)
{
    memset(context->trap.windows, 0, sizeof context->trap.windows);
}

const void *context_prefetched(struct context *context, guest_addr address, size_t *available)
{
    for (size_t i = 0; i < PREFETCHES_PER_CALL; i++) {
        const struct window *window = &context->trap.windows[i];
        uint64_t offset = address - window->address;
        if (offset < window->size) {
            *available = window->size - offset;
            return (char *)context->box + SLOT_WINDOWS + i * WINDOW_BYTES + offset;
        }
    }
    return NULL;
}

bool context_defer_write(struct context *context, guest_addr to, const void *from, size_t size)
{
    if (context->space->platform->backend != &trap_backend || context_running(context))
        return false;
    if (size > WRITE_AREA_BYTES)
        spinner_note_bulk(context->space->platform);
    if (context->trap.write_count == COUNT_OF(context->trap.writes) || size > WRITE_AREA_BYTES ||
        record_bytes(size) > WRITE_AREA_BYTES - context->trap.write_bytes)
        return false;
    forget_windows(context);
    struct window *record = (struct window *)((char *)context->box + SLOT_WRITES + context->trap.write_bytes);
    *record = context->trap.writes[context->trap.write_count++] = (struct window){to, size};
    memcpy(record + 1, from, size);
    context->trap.write_bytes += (uint32_t)record_bytes(size);
    return true;
}

void context_flush_writes(struct context *context)
{
    /* The addresses come from our own list: those in the mailbox may have been changed. */
    const char *record = (char *)context->box + SLOT_WRITES;
    for (size_t i = 0; i < context->trap.write_count; i++) {
        const struct window *write = &context->trap.writes[i];
        space_write(context->space, write->address, record + sizeof *write, write->size);
        record += record_bytes(write->size);
    }
    context->trap.write_bytes = context->trap.write_count = 0;
}

void context_settle(struct context *context)
{
    forget_windows(context);
    context_flush_writes(context);
}
