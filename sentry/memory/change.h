/* The ways to alter an address space, one for each memory syscall. They take the guest's arguments
 * unchecked and give Linux's results. Each makes at most one trip to the host when it succeeds, none if
 * nothing changes, and lets no other task run. `limits` is the process's table of rlimits. */
#pragma once

#include "sentry/memory/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>

struct map_request {
    guest_addr address;
    size_t size;
    int protection, flags;
    struct file *file; /* borrowed; NULL with MAP_ANONYMOUS */
    uint64_t offset;   /* aligned */
    struct caller *caller;
    const struct rlimit *limits;
};

struct remap_request {
    guest_addr from, to;
    size_t size, new_size;
    uint64_t flags;
    const struct rlimit *limits;
};

/* Each gives the address. */
long memory_map(struct memory *memory, const struct map_request *request);
long memory_remap(struct memory *memory, const struct remap_request *request);

int memory_unmap(struct memory *memory, guest_addr start, size_t size);
int memory_protect(struct memory *memory, guest_addr start, size_t size, uint64_t protection,
                   const struct rlimit *limits);

/* The break afterwards, which has not moved if the request failed. */
guest_addr memory_set_break(struct memory *memory, guest_addr wanted, const struct rlimit *limits);

/* Call when RLIMIT_STACK has been raised. The stack stays as it is if something lies in the way. */
void memory_enlarge_stack(struct memory *memory, uint64_t stack_limit);

int memory_advise(struct memory *memory, guest_addr start, size_t size, int advice);
int memory_sync(struct memory *memory, guest_addr start, size_t size, int flags);

/* Clears, then sets, flags that the host need not know of, on whatever is mapped in an aligned range. */
int memory_mark(struct memory *memory, guest_addr start, guest_addr end, unsigned clear, unsigned set);

/* The end of a range in whole pages. -EINVAL if the start is not aligned or the end wraps around. */
int page_range_end(guest_addr start, size_t size, guest_addr *end);
