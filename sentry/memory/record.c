#include "sentry/memory/record.h"

#include "base/scope.h"
#include "fs/file_record.h"
#include "platform/snapshot.h"
#include "sentry/memory/place.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Each restored run is a mapping of its own, unless there are many: then the small ones are copied. */
enum { MANY_PIECES = 4096, TOO_MANY_PIECES = MAP_COUNT_LIMIT / 4, SMALL_RUN = 64 * KIB };

enum {
    KNOWN_FLAGS = MAPPING_SHARED | MAPPING_NO_RESERVE | MAPPING_GROWS_DOWN | MAPPING_STACK | MAPPING_HEAP |
                  MAPPING_VDSO | MAPPING_LOCKED | MAPPING_DONT_FORK | MAPPING_WIPE_ON_FORK | MAPPING_DOUBTED,
};

/* ---- Sources ---- */

static void save_source(struct saver *saver, void *object)
{
    const struct source *source = object;
    save_file(saver, source->file);
    save_number(saver, source->shared);
    save_number(saver, source->backing.may_write);
}

static void *restore_source(struct restorer *restorer)
{
    struct file *file = restore_file(restorer);
    bool shared = restore_number(restorer, 1), may_write = restore_number(restorer, 1);
    struct source *source = NULL;
    restore_try(restorer, source_open(restorer->ledger, file, shared, may_write, &source));
    restore_require(restorer, source && (source->backing.may_write || !may_write));
    source->backing.may_write = may_write;
    return source;
}

static void release_source(void *source)
{
    source_put(source);
}

const struct object_kind source_kind = {
    .tag = "msrc", .save = save_source, .restore = restore_source, .release = release_source};

/* ---- Saving ---- */

struct saved_run {
    struct tree_node node;
    uint64_t rest_of_hash, offset;
};

struct runs {
    struct saver *saver;
    struct kernel *kernel;
    guest_addr mapping_start;
    struct extent pending; /* the run that the next one may extend */
};

/* Pages that processes share after a fork are written once, and come back shared. */
static uint64_t store_run(struct runs *runs, guest_addr start, const void *pages, size_t size)
{
    struct kernel *kernel = runs->kernel;
    if (kernel->memories.next == kernel->memories.previous)
        return save_pages(runs->saver, pages, size);
    XXH128_hash_t hash = XXH3_128bits_withSeed(pages, size, start);
    struct saved_run *run = TREE_ENTRY(tree_find(&kernel->stored.saved, hash.low64), struct saved_run, node);
    if (run && run->rest_of_hash == hash.high64)
        return run->offset;

    uint64_t offset = save_pages(runs->saver, pages, size);
    run = size >= SMALL_RUN ? malloc(sizeof *run) : NULL;
    if (run) {
        *run = (struct saved_run){.rest_of_hash = hash.high64, .offset = offset};
        tree_insert(&kernel->stored.saved, &run->node, hash.low64);
    }
    return offset;
}

void memory_saving_ended(struct kernel *kernel)
{
    TREE_FOR_EACH(run, &kernel->stored.saved, struct saved_run, node) {
        tree_remove(&kernel->stored.saved, &run->node);
        free(run);
    }
}

static void end_run(const struct runs *runs)
{
    if (!extent_size(&runs->pending))
        return;
    save_number(runs->saver, extent_size(&runs->pending) / PAGE_BYTES);
    save_number(runs->saver, (runs->pending.start - runs->mapping_start) / PAGE_BYTES);
    save_number(runs->saver, runs->pending.stored);
}

static int save_run(void *state, guest_addr start, const void *pages, size_t size)
{
    struct runs *runs = state;
    uint64_t offset = store_run(runs, start, pages, size);
    if (start != runs->pending.end || offset != runs->pending.stored + extent_size(&runs->pending)) {
        end_run(runs);
        runs->pending = (struct extent){.start = start, .stored = offset};
    }
    runs->pending.end = start + size;
    return saver_failed(runs->saver) ? -EIO : 0;
}

static void save_mapping(struct saver *saver, struct memory *memory, const struct extent *extent)
{
    save_number(saver, extent_size(extent) / PAGE_BYTES);
    save_number(saver, extent->start / PAGE_BYTES);
    save_number(saver, (unsigned)extent->protection);
    save_number(saver, extent->flags);
    save_reference(saver, &source_kind, extent->source);
    save_number(saver, extent->offset / PAGE_BYTES);

    struct runs runs = {.saver = saver, .kernel = memory->kernel, .mapping_start = extent->start};
    if (!(extent->flags & (MAPPING_SHARED | MAPPING_VDSO)) &&
        stored_visit_runs(memory, extent, save_run, &runs))
        saver_fail(saver, "a process's memory could not be read");
    end_run(&runs);
    save_number(saver, 0);
}

#define ADDRESS(member) FIELD_WITHIN(struct memory, member, 0, USER_ADDRESS_END)

static const struct field fields[] = {
    ADDRESS(layout.entry),
    ADDRESS(layout.stack_pointer),
    FIELD_WITHIN(struct memory, layout.stack_top, 2 * STACK_ROOM, USER_ADDRESS_END),
    FIELD_WITHIN(struct memory, layout.heap_start, GUEST_ADDRESS_MIN, USER_ADDRESS_END),
    ADDRESS(layout.mmap_top),
    ADDRESS(layout.arguments_start),
    ADDRESS(layout.arguments_end),
    ADDRESS(layout.environment_start),
    ADDRESS(layout.environment_end),
    FIELD_BYTES(struct memory, layout.auxiliary),
    ADDRESS(heap_end),
    FIELD_ANY(struct memory, locks_future),
    FIELD_ANY(struct memory, private_barriers),
};

static void save_memory(struct saver *saver, void *object)
{
    static char trampolines[TRAMPOLINE_AREA_BYTES];
    struct memory *memory = object;
    save_fields(saver, memory, fields);
    save_file(saver, memory->executable);
    save_bytes(saver, trampolines, space_save_trampolines(memory->space, trampolines));
    const struct mapping *mapping = map_first_in(&memory->map, 0, UINT64_MAX);
    while (mapping && !saver_failed(saver)) {
        struct extent whole = map_whole(mapping);
        save_mapping(saver, memory, &whole);
        mapping = map_first_in(&memory->map, whole.end, UINT64_MAX);
    }
    save_number(saver, 0);
}

/* ---- Restoring ---- */

static void commit(struct restorer *restorer, struct memory *memory)
{
    int error = space_commit(memory->space);
    if (error == -EPERM || error == -EACCES)
        restore_fail(restorer, RESTORE_HOST_CHANGED,
                     "the host will not map its code; is the snapshot on a noexec file system?");
    restore_try(restorer, error ? -ENOMEM : 0);
}

static void map_afresh(struct restorer *restorer, struct memory *memory, const struct extent *whole,
                       guest_addr start, guest_addr end)
{
    size_t vdso_size = 0;
    struct extent part = extent_part(whole, start, end);
    int fd = part.source ? part.source->backing.fd : -1;
    if (part.flags & MAPPING_VDSO) {
        fd = platform_vdso(memory->kernel->platform, &vdso_size);
        restore_require(restorer, extent_size(&part) <= vdso_size);
    }
    if (start < end)
        restore_try(restorer, place_queue(memory, &part, fd));
}

static void copy_run(struct restorer *restorer, struct memory *memory, const struct extent *run)
{
    static char pages[SMALL_RUN];
    commit(restorer, memory);
    for (uint64_t done = 0, step; done < extent_size(run); done += step) {
        step = MIN(extent_size(run) - done, sizeof pages);
        restore_require(restorer,
                        pread(restorer->fd, pages, step, (off_t)(run->stored + done)) == (long)step);
        restore_require(restorer, space_write(memory->space, run->start + done, pages, step) == step);
    }
}

static bool worth_mapping(const struct stored_pages *stored, const struct extent *run)
{
    if (run->flags & MAPPING_WIPE_ON_FORK)
        return false;
    return stored->pieces < (extent_size(run) >= SMALL_RUN ? TOO_MANY_PIECES : MANY_PIECES);
}

static void restore_runs(struct restorer *restorer, struct memory *memory, const struct extent *whole)
{
    struct stored_pages *stored = &memory->kernel->stored;
    uint64_t pages = extent_size(whole) / PAGE_BYTES;
    guest_addr placed = whole->start;
    for (uint64_t count; (count = restore_number(restorer, pages));) {
        guest_addr start = whole->start + restore_number(restorer, pages - count) * PAGE_BYTES;
        struct extent run = extent_part(whole, start, start + count * PAGE_BYTES);
        run.stored = restore_pages(restorer, extent_size(&run));
        restore_require(restorer, start >= placed && !(whole->flags & (MAPPING_SHARED | MAPPING_VDSO)));
        bool mapped = worth_mapping(stored, &run);
        map_afresh(restorer, memory, whole, placed, mapped ? run.start : run.end);
        placed = run.end;
        if (!mapped) {
            copy_run(restorer, memory, &run);
            continue;
        }
        restore_try(restorer, place_queue(memory, &run, restorer->fd));
        stored->end = MAX(stored->end, run.stored + extent_size(&run));
        stored->pieces++;
    }
    map_afresh(restorer, memory, whole, placed, whole->end);
}

static bool is_possible(const struct extent *extent)
{
    const struct source *source = extent->source;
    bool shared = extent->flags & MAPPING_SHARED;
    if (extent->flags & ~(KNOWN_FLAGS | MAPPING_POLICY))
        return false;
    if (!source)
        return !shared && !extent->offset && (~extent->flags & (MAPPING_VDSO | MAPPING_WIPE_ON_FORK));
    return shared == source->shared && extent->offset <= INT64_MAX - extent_size(extent) &&
           !(extent->flags & (MAPPING_VDSO | MAPPING_WIPE_ON_FORK | MAPPING_GROWS_DOWN | MAPPING_STACK)) &&
           !(shared && (extent->protection & PROT_WRITE) && !source->backing.may_write);
}

static void restore_mappings(struct restorer *restorer, struct memory *memory)
{
    const uint64_t all_pages = USER_ADDRESS_END / PAGE_BYTES;
    guest_addr placed = 0;
    for (uint64_t pages; (pages = restore_number(restorer, all_pages));) {
        struct extent whole = {.start = restore_number(restorer, all_pages) * PAGE_BYTES};
        whole.end = whole.start + pages * PAGE_BYTES;
        whole.protection = (int)restore_number(restorer, PROT_READ | PROT_WRITE | PROT_EXEC);
        whole.flags = (unsigned)restore_number(restorer, UINT32_MAX);
        whole.source = restore_optional(restorer, &source_kind);
        whole.offset = restore_number(restorer, INT64_MAX / PAGE_BYTES) * PAGE_BYTES;
        restore_require(restorer, whole.start >= placed && is_possible(&whole) &&
                                      !place_check_fixed(memory, whole.start, extent_size(&whole)));
        restore_runs(restorer, memory, &whole);
        placed = whole.end;
    }
    commit(restorer, memory);
}

static void *restore_memory(struct restorer *restorer)
{
    struct memory *memory = NULL;
    restore_try(restorer, memory_create(restorer->kernel, &memory));
    guest_addr limit = memory->layout.mmap_top;
    restore_fields(restorer, memory, fields);
    const struct layout *layout = &memory->layout;
    restore_require(restorer, layout->mmap_top <= limit && layout->stack_top <= limit &&
                                  (layout->mmap_top | layout->stack_top) % PAGE_BYTES == 0 &&
                                  layout->arguments_start <= layout->arguments_end &&
                                  layout->environment_start <= layout->environment_end &&
                                  layout->heap_start <= memory->heap_end && memory->heap_end <= limit);
    struct file *executable = restore_optional_file(restorer);
    memory->executable = executable ? file_get(executable) : NULL;

    size_t size = 0;
    const void *trampolines = restore_bytes(restorer, TRAMPOLINE_AREA_BYTES, &size);
    restore_try(restorer, space_restore_trampolines(memory->space, trampolines, size));
    restore_mappings(restorer, memory);
    return memory;
}

static void release_memory(void *memory)
{
    memory_put(memory);
}

const struct object_kind memory_kind = {
    .tag = "mems", .save = save_memory, .restore = restore_memory, .release = release_memory};

bool memory_code_lasts(struct memory *memory, guest_addr address)
{
    const struct mapping *mapping = map_at(&memory->map, address);
    return mapping ? !(mapping->extent.flags & MAPPING_VDSO)
                   : platform_code_lasts(memory->kernel->platform, address);
}
