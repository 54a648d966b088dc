#include "sentry/memory/memory.h"

#include "sentry/hot_sites.h"
#include "sentry/jobs/job.h"

#include <sys/mman.h>

/* Takes the executable and the layout from `model`. */
static struct memory *allocate(const struct memory *model)
{
    struct ledger *ledger = &model->kernel->ledger;
    struct memory *memory = ledger_alloc(ledger, sizeof *memory);
    if (!memory)
        return NULL;
    memory->refs = REFCOUNT_ONE;
    memory->kernel = model->kernel;
    memory->executable = model->executable ? file_get(model->executable) : NULL;
    memory->layout = model->layout;
    memory->heap_end = model->heap_end;
    map_init(&memory->map, ledger);
    return memory;
}

int memory_create(struct kernel *kernel, struct memory **memory)
{
    guest_addr limit = platform_address_limit(kernel->platform);
    AUTO_MEMORY made = allocate(&(struct memory){.kernel = kernel, .layout = {.mmap_top = limit}});
    if (!made)
        return -ENOMEM;
    TRY(space_create(kernel->platform, &made->space));
    list_append(&kernel->memories, &made->link);
    if (kernel->current)
        memory_charge_to(made, kernel->current->process->job->id);
    *memory = TAKE(made);
    return 0;
}

static int inherit_map(struct map *child, const struct map *parent, size_t tasks)
{
    /* The host reuses the links to ancestors that have ended, so it keeps at most two for each live one. */
    child->ancestors = parent->ancestors + (parent->ancestors < 2 * tasks);
    child->hidden = parent->hidden;
    child->merges = parent->merges;
    MAP_FOR_EACH(original, parent, 0, UINT64_MAX) {
        struct extent extent = original->extent;
        if (extent.flags & MAPPING_DONT_FORK)
            continue;
        extent.flags &= ~MAPPING_LOCKED;
        struct mapping *copy = mapping_create(child, &extent);
        if (!copy)
            return -ENOMEM;
        map_place(child, copy);
    }
    return 0;
}

int memory_fork(struct memory *parent, struct memory **memory)
{
    AUTO_MEMORY made = allocate(parent);
    if (!made)
        return -ENOMEM;
    TRY(inherit_map(&made->map, &parent->map, parent->kernel->tasks.count));
    TRY(space_fork(parent->space, &made->space));
    memory_charge_to(made, parent->account);
    made->spare = parent->spare;
    made->private_barriers = parent->private_barriers;
    list_append(&parent->kernel->memories, &made->link);
    *memory = TAKE(made);
    return 0;
}

void memory_charge_to(struct memory *memory, uint64_t account)
{
    memory->account = account;
    space_set_account(memory->space, account);
}

void memory_doom(struct memory *memory)
{
    memory->doomed = true;
    space_signal(memory->space, SIGKILL);
}

struct memory *memory_get(struct memory *memory)
{
    refcount_get(&memory->refs);
    return memory;
}

void memory_put(struct memory *memory)
{
    if (!memory || !refcount_put(&memory->refs))
        return;
    list_remove(&memory->link);
    hot_sites_clear(memory);
    if (memory->space)
        space_destroy(memory->space);
    map_clear(&memory->map);
    file_put(memory->executable);
    ledger_free(&memory->kernel->ledger, memory);
}

static bool allows(const struct extent *extent, int protection)
{
    /* On x86-64, a writable page can be read. */
    int granted = extent->protection | (extent->protection & PROT_WRITE ? PROT_READ : 0);
    return (granted & protection) == protection;
}

size_t memory_accessible(struct memory *memory, guest_addr start, size_t size, int protection, bool *plain)
{
    size_t reached = 0;
    bool anonymous = true;
    while (reached < size) {
        const struct mapping *mapping = map_at(&memory->map, start + reached);
        if (!mapping || !allows(&mapping->extent, protection))
            break;
        /* A file's pages fault past its end, which can move at any time. */
        anonymous = anonymous && !mapping->extent.source;
        reached = mapping->extent.end - start;
    }
    if (plain)
        *plain = anonymous;
    return MIN(reached, size);
}

static const char *label_of(unsigned flags)
{
    if (flags & MAPPING_STACK)
        return "[stack]";
    if (flags & MAPPING_HEAP)
        return "[heap]";
    return flags & MAPPING_VDSO ? "[vdso]" : NULL;
}

bool memory_find(struct memory *memory, guest_addr address, struct mapping_info *info)
{
    const struct mapping *mapping = map_first_in(&memory->map, address, UINT64_MAX);
    if (!mapping)
        return false;
    const struct extent whole = map_whole(mapping), *extent = &whole;
    *info = (struct mapping_info){
        .start = extent->start,
        .end = extent->end,
        .protection = extent->protection,
        .shared = extent->flags & MAPPING_SHARED,
        .file = extent->source ? extent->source->file : NULL,
        .object = extent->source ? extent->source->backing.object : NULL,
        .offset = extent->offset,
        .label = label_of(extent->flags),
    };
    return true;
}
