/* An address space: the sentry's map of it, and the host process that holds its pages.
 *
 * The map never claims more access than the host gives, and holds nothing outside the platform's limits, so
 * a range taken from the map is safe to hand to the host. sentry/memory/change.h has the ways to alter it. */
#pragma once

#include "loader/load.h"
#include "sentry/kernel.h"
#include "sentry/memory/growth.h"
#include "sentry/memory/map.h"
#include "sentry/memory/spare.h"

struct memory {
    struct refcount refs;
    struct kernel *kernel;
    struct list link; /* in kernel->memories */
    struct space *space;
    int owner;            /* the process that its CPU time counts for */
    uint64_t account;     /* the id of the job that it counts for */
    bool doomed;          /* its host process has been killed, so its pages count no more */
    struct tree traps;    /* belongs to sentry/hot_sites.h */
    uint64_t faults_seen; /* belongs to sentry/budget.h */

    bool private_barriers; /* it has registered for membarrier */

    struct file *executable;
    struct layout layout; /* as exec left it */

    struct map map;
    struct spare spare;
    struct growth growth;
    guest_addr heap_end; /* the break, which need not be aligned */
    bool locks_future;   /* MCL_FUTURE */
};

/* On success the caller owns one reference. */
int memory_create(struct kernel *kernel, struct memory **memory);
int memory_fork(struct memory *parent, struct memory **memory);

/* A new address space counts for the current task's job. */
void memory_charge_to(struct memory *memory, uint64_t account);

/* Kills the host process at once. Its tasks have been told to end. */
void memory_doom(struct memory *memory);

struct memory *memory_get(struct memory *memory);
void memory_put(struct memory *memory); /* accepts NULL */

static inline void memory_put_scoped(struct memory **memory)
{
    memory_put(*memory);
}

#define AUTO_MEMORY CLEANUP(memory_put_scoped) struct memory *

/* How many of the `size` bytes from `start` allow PROT_READ or PROT_WRITE. `*plain`, unless NULL, says
 * whether those are all private pages on which an access cannot fault. */
size_t memory_accessible(struct memory *memory, guest_addr start, size_t size, int protection, bool *plain);

/* One mapping, for /proc, futexes and the patcher. Valid until the map changes. */
struct mapping_info {
    guest_addr start, end;
    int protection;
    bool shared;
    struct file *file;  /* borrowed; NULL for private anonymous memory */
    const void *object; /* see struct backing */
    uint64_t offset;
    const char *label; /* such as "[stack]", or NULL */
};

/* The first mapping that ends after `address`. */
bool memory_find(struct memory *memory, guest_addr address, struct mapping_info *info);
