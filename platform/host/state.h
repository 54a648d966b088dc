/* What the platform knows of its host processes and threads. Private to platform/.
 *
 * Every guest process is the sentry's child and tracee, and shares its descriptor table, so an order can
 * name any descriptor that the sentry holds. A guest thread cannot end itself: when its task is done it
 * waits in its space for the next one, until the process is killed. */
#pragma once

#include "base/introduction.h"
#include "platform/host_calls.h"
#include "platform/stub/stub.h"
#include "platform/vectors.h"

/* A host thread, found by the id that the host kernel gave it. */
struct thread {
    struct tree_node node;
    void (*rang)(struct thread *thread, uint64_t sequence, int64_t result); /* the doorbell */
    void (*changed)(struct thread *thread, int wait_status);                /* under ptrace */
    uint64_t bell;                                                          /* the unanswered ring */
    bool ringing;
    bool leads; /* its process, as a mapper does */
};

/* A report from a new thread that came before its creator said what its id is. */
struct early_report {
    int id, wait_status;
    uint64_t bell;
    bool ringing;
};

/* Which of a fixed number of pages or slots are taken. */
struct pool {
    unsigned *free;
    unsigned free_count, used, limit;
};

struct spinner {
    bool on;
    cpu_set_t allowed;
    unsigned host_cpus;
    int guest_cpu; /* of the last call */
    unsigned debt;
    unsigned busy_checks; /* in a row */
    unsigned streak;      /* calls that came close together */
    nanoseconds gap;      /* the recent mean between calls */
    nanoseconds last_call, last_reply, last_load_check, retry_at, backoff, spent;
};

struct put_off {
    struct space *space; /* or NULL */
    guest_addr start, end;
};

struct platform {
    struct platform_options options;
    const struct backend *backend;
    struct vector_format vectors;
    guest_addr region;
    int vdso_fd;
    size_t vdso_size;

    int shared_fd; /* the board, the order pages and the slots */
    struct board *board;
    char *slots;
    size_t control_bytes;
    struct pool order_pool, slot_pool;

    struct watch listener, children;
    struct tree threads;
    struct early_report early[8];
    size_t early_count;

    struct space *origin; /* empty, and never runs guest code */
    struct list spaces;
    struct list running; /* contexts */
    unsigned running_count;
    struct list to_interrupt;
    int observers;
    bool bell_expected;
    bool held;
    bool rings_stale; /* rings have been taken since the loop last polled the listener */
    nanoseconds last_look;
    struct spinner spinner;
    nanoseconds retired_cpu;
    uint64_t introductions;
    struct put_off to_fill, to_free; /* see platform/host/pages.h */
    struct handshake *handshake;     /* while the origin starts */
};

struct space {
    struct platform *platform;
    struct list link;
    struct thread mapper;
    int handles[HANDLE_COUNT];
    struct list contexts; /* the spare ones last */

    unsigned order_index;
    struct order_page *orders;
    unsigned queued;
    bool busy; /* the mapper has not reported on its last orders */
    long result;
    int error; /* of orders that ran early because the page was full */

    unsigned trampoline_bytes;
    uint64_t pages_written;
    struct {
        struct space_usage usage;
        uint64_t trips;
        bool valid;
    } asleep; /* as it was when last found so */
    uint64_t resumptions, account;
    nanoseconds cpu_seen, cpu_bound; /* the least and the most that it had used, at the last look */
    bool held, stopped;
    bool abandoned; /* by the sentry: freed once it is also dead */
    bool dead;
};

struct context {
    struct space *space;
    struct list link, running_link, interrupt_link;
    struct thread thread;
    struct caller *owner;
    unsigned slot_index;
    struct mailbox *box;
    guest_addr slot;

    struct registers registers;
    struct event event;
    bool has_event, interrupted;
    bool retiring; /* becomes a spare when it stops */
    bool spare;
    bool lowered; /* in priority, on the host */
    nanoseconds cpu_at_start;

    struct {
        enum { VECTORS_LIVE, VECTORS_IN_FRAME, VECTORS_IN_SLOT } vectors;
        uint64_t fs_base; /* as the thread has it */
        struct window windows[PREFETCHES_PER_CALL];
        struct window writes[16];
        uint32_t write_count, write_bytes;
        int timer, pid, tid;
        bool idle, has_timer, on_errand, bell_checked;
        bool patched; /* the site of its last call */
    } trap;
    struct {
        bool started, resume_wanted;
    } ptrace;
};

/* What differs between `trap` and `ptrace`. */
struct backend {
    uint64_t clone_flags;
    void (*prepare)(struct context *context); /* before its thread exists */
    int (*start)(struct context *context);    /* just after */
    void (*rang)(struct thread *thread, uint64_t sequence, int64_t result);
    void (*changed)(struct thread *thread, int wait_status);
    void (*resume)(struct context *context);
    void (*interrupt)(struct context *context);
    int (*save_vectors)(struct context *context, void *state);
    int (*load_vectors)(struct context *context, const void *state);
    int (*compare_exchange)(struct context *context, guest_addr address, uint32_t *expected,
                            uint32_t desired);
    void (*hold)(struct space *space);
    bool hold_is_confirmed; /* by the space's `stopped` */
    bool (*parked)(struct context *context);
    void (*poll)(struct platform *platform, bool idle);
};

extern const struct backend trap_backend, ptrace_backend;

static inline int thread_id(const struct thread *thread)
{
    return (int)thread->node.key;
}

/* Where a label of the stub lies in a guest process. */
static inline guest_addr stub_address(const struct platform *platform, const char *label)
{
    return platform->region + REGION_CODE + (guest_addr)(label - stub_start);
}

/* Where a part of the board or of an order page lies in a guest process. */
static inline guest_addr control_address(const struct platform *platform, const void *part)
{
    return platform->region + REGION_CONTROL +
           (guest_addr)((const char *)part - (const char *)platform->board);
}

static inline guest_addr answer_address(const struct context *context)
{
    return context->slot + offsetof(struct mailbox, answer);
}

static inline bool context_alive(const struct context *context)
{
    return tree_linked(&context->thread.node);
}

static inline bool context_running(const struct context *context)
{
    return list_linked(&context->running_link);
}

static inline bool context_wants_a_core(const struct context *context)
{
    return context_running(context) || (context->ptrace.resume_wanted && context_alive(context));
}
