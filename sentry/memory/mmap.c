/* New mappings: mmap, and the growth of the heap and the stack. */
#include "sentry/memory/place.h"

/* What MAP_SHARED_VALIDATE accepts. The bits at MAP_HUGE_SHIFT choose a size of huge page. */
enum {
    KNOWN_FLAGS = MAP_TYPE | MAP_FIXED | MAP_ANONYMOUS | MAP_32BIT | MAP_GROWSDOWN | MAP_DENYWRITE |
                  MAP_EXECUTABLE | MAP_LOCKED | MAP_NORESERVE | MAP_POPULATE | MAP_NONBLOCK | MAP_STACK |
                  MAP_HUGETLB | (31 << MAP_HUGE_SHIFT),
};

/* As an allocator makes. */
static bool is_plain(const struct map_request *request)
{
    return !request->address && !request->file && request->flags == (MAP_PRIVATE | MAP_ANONYMOUS) &&
           request->protection == (PROT_READ | PROT_WRITE);
}

static long choose_start(struct memory *memory, const struct map_request *request, uint64_t size)
{
    guest_addr start = is_plain(request) && !memory->locks_future ? spare_offer(memory, size) : 0;
    if (start)
        return (long)start;
    start = request->address;
    if (!(request->flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)))
        return place_choose(memory, start, size, request->flags & MAP_32BIT);
    TRY(place_check_fixed(memory, start, size));
    if ((request->flags & MAP_FIXED_NOREPLACE) && map_first_in(&memory->map, start, start + size))
        return -EEXIST;
    return (long)start;
}

static int check_type(const struct map_request *request)
{
    int type = request->flags & MAP_TYPE;
    if (type == MAP_SHARED_VALIDATE && request->file)
        return request->flags & ~KNOWN_FLAGS ? -EOPNOTSUPP : 0;
    return type == MAP_SHARED || type == MAP_PRIVATE ? 0 : -EINVAL;
}

static unsigned flags_for(const struct memory *memory, int flags)
{
    return (flags & MAP_SHARED ? MAPPING_SHARED : 0) | (flags & MAP_NORESERVE ? MAPPING_NO_RESERVE : 0) |
           (flags & MAP_GROWSDOWN ? MAPPING_GROWS_DOWN : 0) |
           ((flags & MAP_LOCKED) || memory->locks_future ? MAPPING_LOCKED : 0);
}

static int open_file(struct memory *memory, struct file *file, const struct extent *extent,
                     struct source **source)
{
    bool shared = extent->flags & MAPPING_SHARED;
    bool writable = extent->protection & PROT_WRITE;
    if (!file_readable(file) || (shared && writable && !file_writable(file)))
        return -EACCES;
    TRY(source_open(&memory->kernel->ledger, file, shared, writable, source));
    return *source && shared && writable && !(*source)->backing.may_write ? -EACCES : 0;
}

static int open_shared_zeros(struct memory *memory, struct caller *caller, const struct extent *extent,
                             struct source **source)
{
    AUTO_FILE file = NULL;
    int error = fs_create_unnamed(memory->kernel->fs, caller, "dev/zero", extent_size(extent), &file);
    return error ? -ENOMEM : open_file(memory, file, extent, source);
}

/* What mapping `extent` adds, given what it replaces. */
static int check_limits(struct memory *memory, const struct extent *extent, const struct rlimit *limits)
{
    uint64_t size = extent_size(extent);
    struct map_totals replaced = map_totals_in(&memory->map, extent->start, extent->end);
    struct map_totals growth = {.size = size - replaced.size, .data = size - replaced.data, .locked = size};
    return place_check_limits(memory, extent, growth, limits);
}

long memory_map(struct memory *memory, const struct map_request *request)
{
    uint64_t size = PAGE_UP(request->size);
    /* There is no pool of huge pages. */
    if (request->flags & MAP_HUGETLB)
        return request->file ? -EINVAL : -ENOMEM;
    if (!size)
        return request->size ? -ENOMEM : -EINVAL;
    guest_addr start = (guest_addr)TRY(choose_start(memory, request, size));
    if ((request->flags & MAP_LOCKED) && !request->limits[RLIMIT_MEMLOCK].rlim_cur)
        return -EPERM;
    if (request->file && request->offset > INT64_MAX - size)
        return -EOVERFLOW;
    TRY(check_type(request));

    struct extent extent = {.start = start,
                            .end = start + size,
                            .protection = request->protection & (PROT_READ | PROT_WRITE | PROT_EXEC),
                            .flags = flags_for(memory, request->flags)};
    AUTO_SOURCE source = NULL;
    if (request->file)
        TRY(open_file(memory, request->file, &extent, &source));
    if ((extent.flags & MAPPING_GROWS_DOWN) && (request->file || (extent.flags & MAPPING_SHARED)))
        return -EINVAL;
    extent.source = source;
    extent.offset = source ? request->offset : 0;
    TRY(check_limits(memory, &extent, request->limits));

    if (!source && (extent.flags & MAPPING_SHARED)) {
        TRY(open_shared_zeros(memory, request->caller, &extent, &source));
        extent.source = source;
    }
    TRY(place_now(memory, &extent));
    if (is_plain(request))
        growth_note_mapping(memory, extent.start, extent.end);
    return (long)start;
}

static int grow_heap(struct memory *memory, guest_addr start, guest_addr end, const struct rlimit *limits)
{
    struct extent extent = {.start = start,
                            .end = end,
                            .protection = PROT_READ | PROT_WRITE,
                            .flags = MAPPING_HEAP | flags_for(memory, 0)};
    TRY(place_check_fixed(memory, start, end - start));
    if (map_first_in(&memory->map, start, end + PAGE_BYTES))
        return -ENOMEM;
    TRY(check_limits(memory, &extent, limits));
    TRY(place_now(memory, &extent));
    growth_note_heap(memory, start, end);
    return 0;
}

guest_addr memory_set_break(struct memory *memory, guest_addr wanted, const struct rlimit *limits)
{
    guest_addr first = memory->layout.heap_start;
    if (wanted < first || wanted > USER_ADDRESS_END || wanted - first > limits[RLIMIT_DATA].rlim_cur)
        return memory->heap_end;

    guest_addr old_end = PAGE_UP(memory->heap_end);
    guest_addr end = PAGE_UP(wanted);
    int error = 0;
    if (end > old_end)
        error = grow_heap(memory, old_end, end, limits);
    else if (end < old_end)
        error = memory_unmap(memory, end, old_end - end);
    if (!error)
        memory->heap_end = wanted;
    return memory->heap_end;
}

void memory_enlarge_stack(struct memory *memory, uint64_t stack_limit)
{
    guest_addr top = memory->layout.stack_top;
    guest_addr start = top - PAGE_DOWN(MIN(stack_limit, STACK_ROOM));
    const struct mapping *bottom = map_first_in(&memory->map, start - STACK_GUARD, top);
    if (!bottom || !(bottom->extent.flags & MAPPING_STACK) || bottom->extent.start <= start)
        return;
    struct extent extent = extent_part(&bottom->extent, start, bottom->extent.start);
    /* These two would need advice to the host as well. */
    extent.flags &= ~(MAPPING_DONT_FORK | MAPPING_WIPE_ON_FORK);
    extent.stored = 0;
    (void)place_now(memory, &extent);
}
