#include "sentry/hot_sites.h"

#include "loader/functions.h"
#include "sentry/memory/memory.h"
#include "sentry/task.h"

#include <sys/mman.h>

/* A patch costs about as much as this many traps, and more if other threads have to be held for it. */
enum { TRAPS_BEFORE_PATCH = 12, TRAPS_BEFORE_HOLD = 100, MAX_SITES = 1024, MAX_IMAGE_MAPPINGS = 8 };

struct site {
    struct tree_node node; /* by the address after the syscall instruction */
    unsigned traps;
    bool tried; /* a site that cannot be patched goes on trapping */
};

void hot_sites_clear(struct memory *memory)
{
    TREE_FOR_EACH(site, &memory->traps, struct site, node) {
        tree_remove(&memory->traps, &site->node);
        ledger_free(&memory->kernel->ledger, site);
    }
}

static size_t read_guest(void *state, void *to, guest_addr from, size_t size)
{
    struct memory *memory = state;
    return space_read(memory->space, to, from, memory_accessible(memory, from, size, PROT_READ, NULL));
}

/* Where the start of the same file is mapped, just below, or 0. */
static guest_addr find_image(struct memory *memory, struct mapping_info mapping)
{
    const void *object = mapping.object;
    for (int step = 0; step < MAX_IMAGE_MAPPINGS && mapping.object == object; step++) {
        if (mapping.offset == 0)
            return mapping.start;
        guest_addr start = mapping.start;
        if (!memory_find(memory, start - 1, &mapping) || mapping.end != start)
            break;
    }
    return 0;
}

/* Only a library's or program's own text: code that is writable or generated may be rewritten. */
static int patch(struct task *task, guest_addr end)
{
    struct mapping_info mapping;
    guest_addr site = end - SYSCALL_INSTRUCTION_BYTES;
    if (!memory_find(task->memory, site, &mapping) || mapping.start > site || mapping.end < end)
        return -EFAULT;
    if (!mapping.file || mapping.shared || mapping.protection != (PROT_READ | PROT_EXEC))
        return -EACCES;
    guest_addr image = find_image(task->memory, mapping);
    guest_addr function =
        (guest_addr)TRY(image ? elf_function_start(read_guest, task->memory, image, site) : -ENOENT);
    return function >= mapping.start && function <= site ? context_patch(task->context, function) : -ENOENT;
}

void hot_sites_note_trap(struct task *task)
{
    struct memory *memory = task->memory;
    guest_addr end = context_registers(task->context)->rip;
    struct site *site = TREE_ENTRY(tree_find(&memory->traps, end), struct site, node);
    if (!site) {
        if (memory->traps.count >= MAX_SITES || ledger_room(&task->kernel->ledger) < PAGE_BYTES)
            return;
        site = ledger_alloc(&task->kernel->ledger, sizeof *site);
        if (!site)
            return;
        tree_insert(&memory->traps, &site->node, end);
    }
    if (site->tried ||
        ++site->traps < (context_alone(task->context) ? TRAPS_BEFORE_PATCH : TRAPS_BEFORE_HOLD))
        return;
    site->tried = true;
    (void)patch(task, end);
}
