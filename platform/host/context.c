/* The life of a context, and what both back ends do alike. */
#include "platform/host/lifetime.h"
#include "platform/host/mapper.h"
#include "platform/host/pool.h"
#include "platform/host/threads.h"
#include "platform/host/usage.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* What the host kernel holds for a thread: its stack, its task, its filter and a timer. */
#define THREAD_COST (40 * KIB)

enum { CROWD_NICE = 10 };

static const struct backend *backend_of(const struct context *context)
{
    return context->space->platform->backend;
}

static uint64_t slot_offset(const struct context *context)
{
    return context->space->platform->control_bytes + (uint64_t)context->slot_index * SLOT_BYTES;
}

void context_free(struct context *context)
{
    struct platform *platform = context->space->platform;
    context_lost(context);
    list_remove(&context->link);
    fallocate(platform->shared_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)slot_offset(context),
              SLOT_BYTES);
    pool_return(&platform->slot_pool, context->slot_index);
    ledger_uncharge(platform->options.ledger, THREAD_COST);
    ledger_free(platform->options.ledger, context);
}

static int allocate(struct space *space, struct context **result)
{
    struct platform *platform = space->platform;
    struct ledger *ledger = platform->options.ledger;
    unsigned index = (unsigned)TRY(pool_take(&platform->slot_pool));
    struct context *context = ledger_alloc(ledger, sizeof *context);
    if (!context || ledger_charge(ledger, THREAD_COST)) {
        ledger_free(ledger, context);
        pool_return(&platform->slot_pool, index);
        return -ENOMEM;
    }
    context->space = space;
    context->thread = (struct thread){.rang = platform->backend->rang, .changed = platform->backend->changed};
    context->slot_index = index;
    context->box = (struct mailbox *)(platform->slots + (size_t)index * SLOT_BYTES);
    context->slot = platform->region + REGION_SLOTS + (guest_addr)index * SLOT_BYTES;
    list_prepend(&space->contexts, &context->link);
    *result = context;
    return 0;
}

/* A crowd of busy guests would keep the sentry waiting for a core, and so make every limit late. No privilege
 * is needed to lower the priority of those who join one. */
static bool crowded(const struct platform *platform)
{
    return platform_running_count(platform) > platform_host_cpus(platform) + 1;
}

/* A thread may also join a crowd as it wakes. Only a PID namespace lets the sentry name it. Since the change
 * cannot be undone, this takes a larger crowd. */
static void lower_if_crowded(struct context *context)
{
    const struct platform *platform = context->space->platform;
    if (context->lowered || !platform->options.confined ||
        platform_running_count(platform) < 3 * platform_host_cpus(platform))
        return;
    context->lowered = true;
    setpriority(PRIO_PROCESS, (id_t)thread_id(&context->thread), CROWD_NICE);
}

static int start_thread(struct context *context)
{
    struct space *space = context->space;
    struct platform *platform = space->platform;
    platform->backend->prepare(context);
    context->lowered = crowded(platform);
    platform->board->nice = context->lowered ? CROWD_NICE : 0;

    mapper_order(space, ORDER(SYS_mmap, context->slot, SLOT_BYTES, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_FIXED, (uint64_t)platform->shared_fd, slot_offset(context)));
    mapper_order(space, ORDER(SYS_madvise, context->slot, SLOT_BYTES, MADV_DONTFORK));
    struct order clone = ORDER(SYS_clone, platform->backend->clone_flags);
    clone.child = context->slot;
    mapper_order(space, clone);
    platform->early_count = 0;
    long id = mapper_run(space);
    if (id >= 0) {
        context_mark_running(context);
        thread_register(platform, &context->thread, (int)id);
        return platform->backend->start(context);
    }

    mapper_order(space, ORDER(SYS_munmap, context->slot, SLOT_BYTES));
    if (mapper_run(space) < 0 && !space->dead)
        space_signal(space, SIGKILL);
    return -EAGAIN;
}

static struct context *find_spare(const struct space *space)
{
    struct context *last = LIST_LAST_OF(&space->contexts, struct context, link);
    return last && last->spare && !space->dead ? last : NULL;
}

int context_create(struct space *space, struct caller *owner, struct context **result)
{
    struct context *context = find_spare(space);
    if (context) {
        context->spare = false;
        list_remove(&context->link);
        list_prepend(&space->contexts, &context->link);
        context->cpu_at_start = thread_cpu_clock(context);
    } else {
        TRY(allocate(space, &context));
        int error = start_thread(context);
        if (error && !tree_linked(&context->thread.node))
            context_free(context);
        if (error)
            return error;
    }
    context->owner = owner;
    context->has_event = false;
    context->registers = (struct registers){0};
    backend_of(context)->load_vectors(context, NULL);
    *result = context;
    return 0;
}

static void make_spare(struct context *context)
{
    context->spare = true;
    list_remove(&context->link);
    list_append(&context->space->contexts, &context->link);
}

void context_destroy(struct context *context)
{
    context->owner = NULL;
    context->trap.write_bytes = context->trap.write_count = 0;
    context->ptrace.resume_wanted = false;
    if (!context_running(context)) {
        make_spare(context);
        context_idle(context);
    } else {
        context->retiring = true;
        context_interrupt(context);
    }
}

struct registers *context_registers(struct context *context)
{
    return &context->registers;
}

void context_mark_running(struct context *context)
{
    context->has_event = false;
    context->space->resumptions++;
    context->space->platform->running_count++;
    list_append(&context->space->platform->running, &context->running_link);
}

void context_unlist(struct context *context)
{
    context->space->platform->running_count -= context_running(context);
    list_remove(&context->running_link);
    list_remove(&context->interrupt_link);
}

void context_mark_stopped(struct context *context)
{
    context_unlist(context);
    context->interrupted = false;
    if (context->retiring) {
        context->retiring = false;
        make_spare(context);
        context_idle(context);
    }
    if (context->owner)
        caller_wake(context->owner);
}

void context_stopped(struct context *context, struct event event)
{
    context->event = event;
    context->has_event = true;
    context_mark_stopped(context);
}

void context_lost(struct context *context)
{
    thread_unregister(context->space->platform, &context->thread);
    context_stopped(context, (struct event){.kind = EVENT_LOST});
}

void context_resume(struct context *context)
{
    if (!context_alive(context)) {
        context_lost(context);
        return;
    }
    lower_if_crowded(context);
    backend_of(context)->resume(context);
}

bool context_take_event(struct context *context, struct event *event)
{
    if (!context->has_event)
        return false;
    context->has_event = false;
    *event = context->event;
    return true;
}

void context_interrupt(struct context *context)
{
    if (!context_running(context) || context->interrupted)
        return;
    context->interrupted = true;
    list_append(&context->space->platform->to_interrupt, &context->interrupt_link);
}

void contexts_send_interrupts(struct platform *platform)
{
    for (struct context *context;
         (context = LIST_FIRST_OF(&platform->to_interrupt, struct context, interrupt_link));) {
        list_remove(&context->interrupt_link);
        platform->backend->interrupt(context);
    }
}

static bool stopped(const struct context *context)
{
    return context_alive(context) && !context_running(context);
}

int context_save_vectors(struct context *context, void *state)
{
    TRY(stopped(context) ? backend_of(context)->save_vectors(context, state) : -ESRCH);
    vectors_label(&context->space->platform->vectors, state);
    return 0;
}

int context_load_vectors(struct context *context, const void *state)
{
    return stopped(context) ? backend_of(context)->load_vectors(context, state) : -ESRCH;
}

int context_compare_exchange(struct context *context, guest_addr address, uint32_t *expected,
                             uint32_t desired)
{
    if (!stopped(context) || address >= context->space->platform->region || address % sizeof desired)
        return -EFAULT;
    context_settle(context);
    return backend_of(context)->compare_exchange(context, address, expected, desired);
}
