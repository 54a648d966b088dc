/* The mlock family. The sandbox has no swap, so a lock is a count against RLIMIT_MEMLOCK, a guard against
 * madvise, and a first touch of the pages. */
#include "sentry/memory/change.h"
#include "sentry/syscalls/syscalls.h"

static uint64_t lock_limit(const struct task *task)
{
    return task->process->limits[RLIMIT_MEMLOCK].rlim_cur;
}

static int touch_pages(struct task *task, guest_addr start, guest_addr end)
{
    for (guest_addr page = start; page < end; page += PAGE_BYTES) {
        char byte = 0;
        if (!memory_accessible(task->memory, page, 1, PROT_READ, NULL) ||
            !space_read(task->memory->space, &byte, page, 1))
            return -ENOMEM;
        TRY(caller_yield(&task->caller));
    }
    return 0;
}

/* Widens a range to whole pages. */
static int widen(guest_addr *start, size_t size, guest_addr *end)
{
    guest_addr offset = *start % PAGE_BYTES;
    *start -= offset;
    return page_range_end(*start, PAGE_UP(size + offset), end);
}

static int set_locked(struct memory *memory, guest_addr start, guest_addr end, bool locked)
{
    guest_addr hole = map_first_hole(&memory->map, start, end);
    TRY(memory_mark(memory, start, hole, MAPPING_LOCKED, locked ? MAPPING_LOCKED : 0));
    return hole < end ? -ENOMEM : 0;
}

long sys_mlock2(struct task *task, guest_addr start, size_t size, int flags)
{
    if (flags & ~MLOCK_ONFAULT)
        return -EINVAL;
    if (!lock_limit(task))
        return -EPERM;
    guest_addr end = 0;
    int error = widen(&start, size, &end);
    const struct map *map = &task->memory->map;
    uint64_t elsewhere = map->totals.locked - map_totals_in(map, start, end).locked;
    if (end - start > lock_limit(task) || elsewhere > lock_limit(task) - (end - start))
        return -ENOMEM;
    TRY(error);
    TRY(set_locked(task->memory, start, end, true));
    return flags & MLOCK_ONFAULT ? 0 : touch_pages(task, start, end);
}

long sys_mlock(struct task *task, guest_addr start, size_t size)
{
    return sys_mlock2(task, start, size, 0);
}

long sys_munlock(struct task *task, guest_addr start, size_t size)
{
    guest_addr end = 0;
    TRY(widen(&start, size, &end));
    return set_locked(task->memory, start, end, false);
}

long sys_mlockall(struct task *task, int flags)
{
    struct memory *memory = task->memory;
    if ((flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)) || !(flags & (MCL_CURRENT | MCL_FUTURE)))
        return -EINVAL;
    if (!lock_limit(task))
        return -EPERM;
    if ((flags & MCL_CURRENT) && memory->map.totals.size > lock_limit(task))
        return -ENOMEM;
    memory->locks_future = flags & MCL_FUTURE;
    return flags & MCL_CURRENT ? memory_mark(memory, 0, USER_ADDRESS_END, 0, MAPPING_LOCKED) : 0;
}

long sys_munlockall(struct task *task)
{
    task->memory->locks_future = false;
    return memory_mark(task->memory, 0, USER_ADDRESS_END, MAPPING_LOCKED, 0);
}
