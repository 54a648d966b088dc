/* The platform runs guest code on the host and hands every syscall and fault to the sentry.
 *
 * A space is one host process: an address space with a mapper thread that changes it on the sentry's
 * order. A context is one host thread in a space. Neither knows of guest processes: a vfork child is one
 * more context in its parent's space, and exec moves a task to a new space.
 *
 * Calls on a space wait for its mapper, and let no other task run. When a space's host process has died,
 * they fail and its contexts report EVENT_LOST. */
#pragma once

#include "base/caller.h"
#include "base/config.h"
#include "base/ledger.h"
#include "base/loop.h"
#include "platform/host_facts.h"
#include "platform/registers.h"

#include <signal.h>

struct sock_fprog;
struct platform;
struct space;
struct context;

/* ---- The platform ---- */

/* A hint that one argument of a syscall points to input worth carrying in the mailbox. */
struct prefetch {
    uint8_t kind;     /* enum prefetch_kind */
    uint8_t argument; /* which one is the pointer */
    uint16_t size;    /* of PREFETCH_FIXED */
};

enum prefetch_kind {
    PREFETCH_NONE,
    PREFETCH_STRING,
    PREFETCH_FIXED,
    PREFETCH_BUFFER, /* the next argument is its size */
};

enum { SYSCALL_LIMIT = 512, PREFETCHES_PER_CALL = 2 };

struct platform_options {
    enum platform_kind kind;
    struct loop *loop;
    struct ledger *ledger;
    struct host_facts host;
    unsigned max_tasks;
    guest_addr address_limit; /* a snapshot's, or 0 for a random one */
    const struct sock_fprog *mapper_filter, *guest_filter;
    bool confined; /* a PID namespace holds the sandbox, so calls that name a pid are allowed */
    /* Sleeps until caller_wake, whatever signals are pending. An error gives up on the context. */
    int (*await)(struct caller *owner);
    /* Optional. A space's host process has been reaped, having used this much CPU time. */
    void (*retired)(void *state, uint64_t account, nanoseconds cpu);
    void *state;
    const struct prefetch (*prefetches)[PREFETCHES_PER_CALL]; /* SYSCALL_LIMIT rows */
};

/* Starts the process from which all spaces descend. Call it before the sentry's filter is on. The second
 * waits for that process, and comes before any other use. On failure `*problem` names the cause. */
int platform_create(const struct platform_options *options, struct platform **result, const char **problem);
int platform_await(struct platform *platform, const char **problem);

/* `trap` gives way to `ptrace` where the host has no seccomp listener to spare. */
enum platform_kind platform_kind(const struct platform *platform);

/* Runs one round of the event loop, which wakes the callers whose contexts have stopped. With `idle` set,
 * it waits for something to happen. */
void platform_poll(struct platform *platform, bool idle);

/* True when the host kernel confirms that no guest thread can run until the sentry resumes one. */
bool platform_quiet(struct platform *platform);

/* The sentry is about to have enough work for a core of its own, which it takes if the host has one idle. */
void platform_expect_work(struct platform *platform);
bool platform_has_own_core(const struct platform *platform);

/* Whether it has such a core, and has dealt with no guest for a moment. */
bool platform_at_leisure(const struct platform *platform);

/* Time that the sentry has spent waiting on a core, which no guest is charged for. */
nanoseconds platform_spin_time(const struct platform *platform);

/* How many cores the host lets the sandbox use. */
unsigned platform_host_cpus(const struct platform *platform);

/* The pages that the sentry shares with the stubs. */
uint64_t platform_shared_bytes(const struct platform *platform);

/* Guests own the addresses from GUEST_ADDRESS_MIN up to this. The stub lies above. Code within 2 GiB of
 * the limit can be patched, so put the stack and the libraries there. */
#define GUEST_ADDRESS_MIN ((guest_addr)0x10000)
guest_addr platform_address_limit(const struct platform *platform);

/* A host descriptor, still the platform's, for the vDSO's ELF image. Map it whole, private and r-x. */
int platform_vdso(const struct platform *platform, size_t *size);

/* The first kills every space, and the second waits for the host processes to end. Spaces and contexts stay
 * valid, and dead. */
void platform_kill_all(struct platform *platform);
void platform_shutdown(struct platform *platform);

/* ---- Spaces ---- */

int space_create(struct platform *platform, struct space **space); /* empty */
int space_fork(struct space *parent, struct space **result);

/* Kills the host process. Its contexts have been destroyed. */
void space_destroy(struct space *space);

/* These five queue the host call of the same name, and space_commit runs the queue in one trip. The sentry
 * has checked the ranges against its map. Descriptors stay open until the commit.
 * `flags` holds MAP_PRIVATE or MAP_SHARED, and may hold MAP_ANONYMOUS and MAP_NORESERVE. */
void space_map(struct space *space, guest_addr start, size_t size, int protection, int flags, int fd,
               uint64_t offset);
void space_unmap(struct space *space, guest_addr start, size_t size);
void space_protect(struct space *space, guest_addr start, size_t size, int protection);
/* In place if `to` equals `from`. `flags` is 0 or MREMAP_DONTUNMAP. */
void space_remap(struct space *space, guest_addr from, size_t size, guest_addr to, size_t new_size,
                 int flags);
/* MADV_DONTNEED, _FREE, _DONTFORK, _DOFORK, _WIPEONFORK or _KEEPONFORK. */
void space_advise(struct space *space, guest_addr start, size_t size, int advice);

/* As space_unmap, for a range that is all mapped. The guest loses it at the commit, but its pages may be
 * freed just after, while the guest runs. Until then the host calls a fault there SEGV_ACCERR. */
void space_withdraw(struct space *space, guest_addr start, size_t size);

/* 0, or the error of the first call that failed; the calls after it did not run. */
int space_commit(struct space *space);

/* Has the host put zeroed pages in a range of anonymous memory, if it can. That may go on after this returns.
 */
void space_populate(struct space *space, guest_addr start, size_t size);

/* Direct access, which ignores page protections: check the map first. Each returns the bytes copied. */
size_t space_read(struct space *space, void *to, guest_addr from, size_t size);
size_t space_write(struct space *space, guest_addr to, const void *from, size_t size);

/* Has the mapper read from a non-blocking pipe into the space. Returns the bytes moved. */
size_t space_fill(struct space *space, guest_addr to, int pipe, size_t size);

/* Sets bit 0 of a byte for each resident page of a mapped range. */
int space_residency(struct space *space, guest_addr start, size_t pages, unsigned char *resident);

/* What the host kernel says that a space uses. Sizes are in bytes. */
struct space_usage {
    nanoseconds user, system;            /* in steps of 10 ms */
    nanoseconds cpu, cpu_doubt;          /* their sum is at least the first, and more by at most the second */
    uint64_t minor_faults, major_faults; /* the pages that space_write touched count as minor ones */
    uint64_t anonymous, file, shared, page_tables, peak_resident;
};

int space_usage(struct space *space, struct space_usage *usage);

/* The same, but it repeats its last answer for a space that has slept ever since. */
int space_recent_usage(struct space *space, struct space_usage *usage);

/* Anonymous memory, with each page split between the spaces that share it. Walks the page tables. */
int64_t space_proportional_size(struct space *space);

/* CPU time of all the space's threads. Exact, but a guest can falsify it: for the guest's own clocks. */
nanoseconds space_cpu_clock(struct space *space);

/* Sets what `retired` will be told. A new space has 0. */
void space_set_account(struct space *space, uint64_t account);

/* CPU time of the spaces that have ended. */
nanoseconds platform_retired_cpu(const struct platform *platform);

/* Narrows the doubt in a space's CPU time by a trip to its mapper. A guest can forge the answer unless it
 * is held, and then only within that doubt. */
void space_refine_cpu(struct space *space);

/* CPU time of all spaces, living and ended, as it was last read. */
nanoseconds platform_refined_cpu(const struct platform *platform);

/* How many mappings the host keeps for the space. Walks them all. */
uint64_t space_count_mappings(struct space *space);

/* The sentry's resident private memory, or 0 if the host does not tell. */
uint64_t platform_own_bytes(const struct platform *platform);

/* How many guest threads may be on a core or waiting for one. */
unsigned platform_running_count(const struct platform *platform);

/* The same, with those that only a hold keeps from running. */
unsigned platform_awake_count(const struct platform *platform);

/* Stops or releases all guest threads, whether or not they cooperate. */
void platform_hold(struct platform *platform, bool held);

/* Holds only the spaces that are awake, which is enough until a context is next resumed. */
void platform_hold_awake(struct platform *platform);

/* While they are held, lets one busy space for each core run: others at each call. */
void platform_release_few(struct platform *platform);

/* Whether the host is still taking a destroyed space apart, and a wait until it has finished. */
bool platform_has_dying(const struct platform *platform);
void platform_reap_dying(struct platform *platform);

/* A host signal. After SIGKILL the space stays valid, and soon dead. */
void space_signal(struct space *space, int number);

/* ---- Contexts ---- */

enum event_kind {
    EVENT_SYSCALL,
    EVENT_FOREIGN_SYSCALL, /* by int 0x80 */
    EVENT_FAULT,
    EVENT_INTERRUPT, /* after context_interrupt, or spurious */
    EVENT_LOST,      /* the host process is dead, or the thread broke the protocol */
};

/* What the processor adds to a fault's signal frame. */
struct fault_details {
    uint64_t error_code, trap_number, address;
};

struct event {
    enum event_kind kind;
    long number;    /* of the syscall */
    bool patchable; /* the syscall took the slow way in; see context_patch */
    int signal, code;
    guest_addr address; /* with the two above, the fault's siginfo */
    struct fault_details details;
};

/* The new context is stopped, with its vector registers in their initial state. `owner` is woken when it
 * stops, and blocks in the calls below that say so. */
int context_create(struct space *space, struct caller *owner, struct context **result);
void context_destroy(struct context *context);

/* The sentry's copy, to read and change while the context is stopped. */
struct registers *context_registers(struct context *context);

void context_resume(struct context *context);

/* True, once, when a resumed context has stopped. */
bool context_take_event(struct context *context, struct event *event);

/* Says that a stopped context will not be resumed soon, so that its thread stops spinning. */
void context_idle(struct context *context);

/* Asks a running context to stop soon. */
void context_interrupt(struct context *context);

/* Holds the context's space, and waits briefly for the context to stop. No other task runs. False if it
 * would not, which leaves its registers stale. */
bool context_halt(struct context *context);

/* CPU time of the thread since context_create, with the trust of space_cpu_clock. */
nanoseconds context_cpu_clock(struct context *context);

/* Vector and floating-point state, in the format of a signal frame: XSAVE's, with Linux's two magic
 * numbers. It always has this size. */
size_t platform_vector_size(const struct platform *platform);

/* For a stopped context, from its owner's fiber; other tasks may run meanwhile. Loading takes the guest's
 * bytes unchecked and gives -EINVAL for a state that the processor would refuse. NULL loads the initial
 * state. A context that has never run may be loaded from any fiber, and one that has been loaded since it
 * last ran may be saved from any. */
int context_save_vectors(struct context *context, void *state);
int context_load_vectors(struct context *context, const void *state);

/* An atomic compare-and-exchange in guest memory, under the same rules. `*expected` receives the value
 * found. 0 or -EFAULT. */
int context_compare_exchange(struct context *context, guest_addr address, uint32_t *expected,
                             uint32_t desired);

/* The mailbox's shortcuts for the current syscall. */

/* The bytes from `address` on, as they were when the call was made, or NULL. The guest can still change
 * them: copy once. */
const void *context_prefetched(struct context *context, guest_addr address, size_t *available);

/* Has the thread itself store these bytes before it resumes. False if they do not fit. */
bool context_defer_write(struct context *context, guest_addr to, const void *from, size_t size);

/* Stores the deferred bytes now. Call it before a direct read. */
void context_flush_writes(struct context *context);

/* The same, and forgets the prefetched bytes. Call it before a direct write. */
void context_settle(struct context *context);

/* True if no thread of the context's space is running. */
bool context_alone(const struct context *context);

/* Sends later calls from the site that the context has just trapped at straight to the stub. `function` is
 * where the code around the site starts; all of it lies in one private executable mapping. Unless the context
 * is alone, the other threads are held meanwhile. */
int context_patch(struct context *context, guest_addr function);
