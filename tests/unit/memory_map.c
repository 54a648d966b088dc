/* The memory map against a fake host, which keeps a protection for each page and can be made to fail. */
#include "sentry/hot_sites.h"
#include "sentry/memory/change.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum { HOST_PAGES = 200000, PRESENT = 0x80, READ_WRITE = PROT_READ | PROT_WRITE };
enum { ZEROS = MAP_PRIVATE | MAP_ANONYMOUS };

#define AT(page) (GUEST_ADDRESS_MIN + (page)*PAGE_BYTES)

static struct {
    uint8_t pages[HOST_PAGES];
    guest_addr limit;
    unsigned commits, failures; /* the next `failures` commits fail, each at the worst point */
    int files_mapped;
} host;

static struct kernel kernel;
static struct rlimit limits[RLIM_NLIMITS];

static void set_pages(guest_addr start, size_t size, int state)
{
    if (start < GUEST_ADDRESS_MIN || start + size > host.limit || start + size < start)
        ck_abort_msg("the host was ordered outside the guest's addresses");
    memset(&host.pages[(start - AT(0)) / PAGE_BYTES], state, size / PAGE_BYTES);
}

static int host_page(guest_addr address)
{
    return host.pages[(address - AT(0)) / PAGE_BYTES];
}

void space_map(struct space *space, guest_addr start, size_t size, int protection, int flags, int fd,
               uint64_t offset)
{
    set_pages(start, size, host.failures ? 0 : PRESENT | protection);
}

void space_unmap(struct space *space, guest_addr start, size_t size)
{
    set_pages(start, host.failures ? 0 : size, 0);
}

void platform_expect_work(struct platform *platform)
{
}

bool platform_has_own_core(const struct platform *platform)
{
    return true;
}

void space_withdraw(struct space *space, guest_addr start, size_t size)
{
    space_unmap(space, start, size);
}

void space_protect(struct space *space, guest_addr start, size_t size, int protection)
{
    set_pages(start, host.failures ? PAGE_DOWN(size / 2) : size, PRESENT | protection);
}

void space_remap(struct space *space, guest_addr from, size_t size, guest_addr to, size_t new_size, int flags)
{
    int state = host_page(from);
    if (host.failures) {
        set_pages(to, to == from ? 0 : new_size, 0);
        return;
    }
    set_pages(from, flags & MREMAP_DONTUNMAP ? 0 : size, 0);
    set_pages(to, new_size, state);
}

void space_advise(struct space *space, guest_addr start, size_t size, int advice)
{
    ck_assert(start >= GUEST_ADDRESS_MIN && start + size <= host.limit);
}

void space_populate(struct space *space, guest_addr start, size_t size)
{
    ck_abort_msg("pages were filled for a guest that has used none");
}

size_t space_read(struct space *space, void *to, guest_addr from, size_t size)
{
    memset(to, 0, size);
    return size;
}

int space_commit(struct space *space)
{
    host.commits++;
    if (!host.failures)
        return 0;
    host.failures--;
    return -ENOMEM;
}

int space_create(struct platform *platform, struct space **space)
{
    return 0;
}

int space_fork(struct space *parent, struct space **result)
{
    return 0;
}

void space_destroy(struct space *space)
{
}

void space_set_account(struct space *space, uint64_t account)
{
}

void space_signal(struct space *space, int number)
{
}

guest_addr platform_address_limit(const struct platform *platform)
{
    return host.limit;
}

int stored_drop(struct memory *memory, guest_addr start, guest_addr end)
{
    return 0;
}

int stored_detach(struct memory *memory, guest_addr start, guest_addr end)
{
    return 0;
}

void hot_sites_clear(struct memory *memory)
{
}

static int map_file(struct file *file, bool shared, bool writable, struct backing *backing)
{
    host.files_mapped++;
    *backing = (struct backing){.fd = 9, .object = file, .may_write = true};
    return 0;
}

static void unmap_file(struct file *file, const struct backing *backing)
{
    host.files_mapped--;
}

static struct file file;

static struct memory *new_memory(size_t pages)
{
    static const struct file_ops ops = {.map = map_file, .unmap = unmap_file};
    file_init(&file, &ops, 0);
    memset(limits, 0xff, sizeof limits);
    memset(&host, 0, sizeof host);
    host.limit = AT(pages);
    kernel = (struct kernel){.ledger = {.limit = 64 * MIB}};
    struct memory *memory = NULL;
    ck_assert_int_eq(memory_create(&kernel, &memory), 0);
    return memory;
}

static void finish(struct memory *memory)
{
    memory_put(memory);
    ck_assert(!kernel.ledger.charged && !host.files_mapped && file.refs.count == 1);
}

static long map(struct memory *memory, guest_addr address, size_t pages, int protection, int flags)
{
    struct file *backing = flags & MAP_ANONYMOUS ? NULL : &file;
    return memory_map(memory, &(struct map_request){address, pages * PAGE_BYTES, protection, flags, backing,
                                                    .limits = limits});
}

static long remap(struct memory *memory, guest_addr from, size_t pages, size_t new_pages, int flags,
                  guest_addr to)
{
    return memory_remap(
        memory, &(struct remap_request){from, to, pages * PAGE_BYTES, new_pages * PAGE_BYTES, flags, limits});
}

TEST(like_neighbours_merge_and_an_idle_change_makes_no_trip)
{
    struct memory *memory = new_memory(16);
    ck_assert_int_eq(map(memory, 0, 2, READ_WRITE, ZEROS), AT(14));
    ck_assert_int_eq(map(memory, 0, 2, READ_WRITE, ZEROS), AT(12));
    ck_assert_int_eq(memory_protect(memory, AT(13), PAGE_BYTES, PROT_READ, limits), 0);
    ck_assert_uint_eq(memory->map.tree.count, 3);
    ck_assert_int_eq(memory_protect(memory, AT(12), 4 * PAGE_BYTES, READ_WRITE, limits), 0);
    ck_assert(memory->map.tree.count == 1 && host.commits == 4);

    ck_assert_int_eq(memory_protect(memory, AT(13), PAGE_BYTES, READ_WRITE, limits), 0);
    ck_assert_int_eq(memory_unmap(memory, AT(0), 12 * PAGE_BYTES), 0);
    ck_assert_int_eq(memory_advise(memory, AT(12), PAGE_BYTES, MADV_HUGEPAGE), 0);
    ck_assert_uint_eq(host.commits, 4);
    finish(memory);
}
END_TEST

TEST(access_runs_across_mappings_and_is_plain_until_a_file)
{
    struct memory *memory = new_memory(16);
    map(memory, AT(0), 1, PROT_WRITE, ZEROS | MAP_FIXED);
    map(memory, AT(1), 1, READ_WRITE, ZEROS | MAP_FIXED);
    map(memory, AT(2), 1, PROT_READ, MAP_PRIVATE | MAP_FIXED);
    bool plain = false;
    ck_assert_uint_eq(memory_accessible(memory, AT(0) + 1, SIZE_MAX, PROT_WRITE, &plain), 2 * PAGE_BYTES - 1);
    ck_assert(plain);
    ck_assert_uint_eq(memory_accessible(memory, AT(0), SIZE_MAX, PROT_READ, &plain), 3 * PAGE_BYTES);
    ck_assert(!plain);
    ck_assert_uint_eq(memory_accessible(memory, UINT64_MAX, 2, PROT_READ, NULL), 0);
    finish(memory);
}
END_TEST

TEST(a_file_stays_mapped_until_its_last_page_goes_in_any_process)
{
    struct memory *memory = new_memory(16);
    struct memory *child = NULL;
    map(memory, AT(0), 3, PROT_READ, MAP_SHARED | MAP_FIXED);
    memory_unmap(memory, AT(0), 2 * PAGE_BYTES);
    ck_assert_int_eq(memory_fork(memory, &child), 0);
    memory_put(memory);
    struct mapping_info info;
    ck_assert(memory_find(child, 0, &info));
    ck_assert(info.start == AT(2) && info.offset == 2 * PAGE_BYTES && info.shared && host.files_mapped == 1);
    finish(child);
}
END_TEST

TEST(only_commitments_are_held_to_the_budget)
{
    struct memory *memory = new_memory(HOST_PAGES);
    size_t over = kernel.ledger.limit / PAGE_BYTES + 1;
    ck_assert_int_gt(map(memory, 0, over, PROT_NONE, ZEROS), 0);
    ck_assert_int_gt(map(memory, 0, over, READ_WRITE, ZEROS | MAP_NORESERVE), 0);
    ck_assert_int_gt(map(memory, 0, over, READ_WRITE, MAP_PRIVATE), 0);
    long fitting = map(memory, 0, over - 1, READ_WRITE, ZEROS);
    ck_assert(fitting > 0 && !kernel.ledger.refusals);

    ck_assert_int_eq(map(memory, 0, over, READ_WRITE, ZEROS), -ENOMEM);
    ck_assert_int_eq(map(memory, 0, over, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS), -ENOMEM);
    ck_assert_int_eq(remap(memory, fitting, over - 1, over, MREMAP_MAYMOVE, 0), -ENOMEM);
    memory->heap_end = memory->layout.heap_start = AT(0);
    ck_assert_uint_eq(memory_set_break(memory, AT(over), limits), AT(0));
    ck_assert_uint_eq(kernel.ledger.refusals, 4);
    finish(memory);
}
END_TEST

TEST(a_full_ledger_stops_mapping_and_forking_but_not_unmapping)
{
    struct memory *memory = new_memory(16);
    struct memory *child = NULL;
    map(memory, AT(0), 3, PROT_READ, MAP_PRIVATE | MAP_FIXED);
    kernel.ledger.limit = kernel.ledger.charged;
    ck_assert_int_eq(map(memory, AT(1), 1, PROT_NONE, ZEROS | MAP_FIXED), -ENOMEM);
    ck_assert_uint_eq(memory->map.tree.count, 1);
    ck_assert_int_eq(memory_unmap(memory, AT(1), PAGE_BYTES), 0);
    kernel.ledger.limit = kernel.ledger.charged + sizeof *memory + 64;
    ck_assert_int_eq(memory_fork(memory, &child), -ENOMEM);
    finish(memory);
}
END_TEST

TEST(the_count_of_mappings_is_limited)
{
    struct memory *memory = new_memory(HOST_PAGES);
    size_t count = 0;
    while (map(memory, 0, 3, count % 2 ? PROT_READ : PROT_NONE, ZEROS) > 0)
        count++;
    ck_assert_uint_eq(count, MAP_COUNT_LIMIT);
    ck_assert_int_eq(memory_unmap(memory, AT(HOST_PAGES - 2), PAGE_BYTES), -ENOMEM);
    ck_assert_int_eq(memory_protect(memory, AT(HOST_PAGES - 1), PAGE_BYTES, PROT_WRITE, limits), -ENOMEM);
    ck_assert_int_eq(memory_unmap(memory, AT(HOST_PAGES - 1), PAGE_BYTES), 0);
    finish(memory);
}
END_TEST

enum { FIELD = 48 };

static size_t roll(size_t sides)
{
    return (size_t)lrand48() % sides;
}

/* Some ranges reach past the limit, where the stub lives. */
static void random_change(struct memory *memory)
{
    static const int moves[] = {0, MREMAP_MAYMOVE, MREMAP_MAYMOVE | MREMAP_FIXED,
                                MREMAP_MAYMOVE | MREMAP_DONTUNMAP};
    guest_addr start = AT(roll(FIELD + 2));
    size_t pages = roll(6);
    switch (roll(6)) {
    case 0:
        map(memory, start, pages, (int)roll(4), ZEROS | (roll(2) ? MAP_FIXED : 0));
        break;
    case 1:
        map(memory, start, pages, (int)roll(4), (roll(2) ? MAP_SHARED : MAP_PRIVATE) | MAP_FIXED);
        break;
    case 2:
        memory_unmap(memory, start, pages * PAGE_BYTES);
        break;
    case 3:
        memory_protect(memory, start, pages * PAGE_BYTES, roll(4), limits);
        break;
    case 4:
        memory_advise(memory, start, pages * PAGE_BYTES, roll(2) ? MADV_DONTFORK : MADV_DOFORK);
        break;
    default:
        remap(memory, start, pages, roll(6), moves[roll(4)], AT(roll(FIELD + 2)));
    }
}

static bool agrees_with_host(struct memory *memory, bool exactly)
{
    size_t wanted = 1 + roll(4);
    size_t free_run = 0;
    guest_addr room = 0;
    for (size_t page = 0; page < FIELD; page++) {
        const struct mapping *mapping = map_at(&memory->map, AT(page));
        int claimed = mapping ? mapping->extent.protection : 0;
        if ((claimed & ~host.pages[page]) || (!mapping && host.pages[page]) ||
            (exactly && mapping && host.pages[page] != (PRESENT | claimed)))
            return false;
        free_run = mapping ? 0 : free_run + 1;
        room = free_run >= wanted ? AT(page + 1 - wanted) : room;
    }
    struct map_totals counted = map_totals_in(&memory->map, 0, UINT64_MAX);
    return !memcmp(&counted, &memory->map.totals, sizeof counted) &&
           map_find_room(&memory->map, AT(0), host.limit, wanted * PAGE_BYTES) == room;
}

static void play(bool with_failures)
{
    struct memory *memory = new_memory(FIELD);
    srand48(1);
    for (int step = 0; step < 50000; step++) {
        host.failures = with_failures && !roll(4) ? 1 + roll(2) : 0;
        random_change(memory);
        if (!agrees_with_host(memory, !with_failures))
            ck_abort_msg("the map and the host differ after step %d", step);
    }
    finish(memory);
}

TEST(the_map_follows_the_host_through_random_changes)
{
    play(false);
}
END_TEST

TEST(the_map_never_claims_more_than_a_failing_host_has)
{
    play(true);
}
END_TEST
