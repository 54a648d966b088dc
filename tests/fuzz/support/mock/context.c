/* A context runs nothing. It keeps its registers until the test stops it with an event. */
#include "base/panic.h"
#include "tests/fuzz/support/mock/clock.h"
#include "tests/fuzz/support/mock/platform.h"

struct context {
    struct space *space;
    struct caller *owner;
    struct list link;
    struct registers registers;
    enum { STOPPED, RUNNING, STOPPING } state;
    struct event event;
    nanoseconds created;
    char vectors[];
};

int context_create(struct space *space, struct caller *owner, struct context **result)
{
    struct platform *platform = space->platform;
    struct context *context = ledger_alloc(platform->ledger, sizeof *context + platform->vectors.size);
    if (!context)
        return -ENOMEM;
    *context = (struct context){.space = space, .owner = owner, .created = mock_clock_elapsed()};
    list_append(&platform->contexts, &context->link);
    *result = context;
    return context_load_vectors(context, NULL);
}

void context_destroy(struct context *context)
{
    list_remove(&context->link);
    ledger_free(context->space->platform->ledger, context);
}

struct registers *context_registers(struct context *context)
{
    return &context->registers;
}

bool mock_context_running(const struct context *context)
{
    return context->state == RUNNING;
}

void mock_context_stop(struct context *context, struct event event)
{
    ASSERT(context->state == RUNNING);
    context->state = STOPPING;
    context->event = event;
    if (event.kind == EVENT_SYSCALL) {
        context->registers.rip += SYSCALL_INSTRUCTION_BYTES;
        context->registers.rcx = context->registers.rip;
        registers_set_result(&context->registers, -ENOSYS);
    }
    caller_wake(context->owner);
}

/* A thread that is sent back to its syscall instruction makes the call again. As on a real processor, rcx
 * tells where that is, so a snapshot keeps it. */
void context_resume(struct context *context)
{
    ASSERT(context->state == STOPPED);
    struct event event = {.kind = EVENT_SYSCALL, .number = registers_result(&context->registers)};
    guest_addr site = context->registers.rcx ? context->registers.rcx - SYSCALL_INSTRUCTION_BYTES : 0;
    context->registers.rcx = 0;
    context->state = RUNNING;
    if (site && context->registers.rip == site)
        mock_context_stop(context, event);
    else if (site && context->registers.rip == site + SYSCALL_INSTRUCTION_BYTES)
        context->registers.rip = site;
}

bool context_take_event(struct context *context, struct event *event)
{
    if (context->state != STOPPING)
        return false;
    context->state = STOPPED;
    *event = context->event;
    return true;
}

void context_idle(struct context *context)
{
}

void context_interrupt(struct context *context)
{
    if (context->state == RUNNING)
        mock_context_stop(context, (struct event){.kind = EVENT_INTERRUPT});
}

/* No code runs here, so the registers are always current. */
bool context_halt(struct context *context)
{
    return true;
}

nanoseconds context_cpu_clock(struct context *context)
{
    return mock_clock_elapsed() - context->created;
}

int context_save_vectors(struct context *context, void *state)
{
    return vectors_import(&context->space->platform->vectors, state, context->vectors);
}

int context_load_vectors(struct context *context, const void *state)
{
    return vectors_import(&context->space->platform->vectors, context->vectors, state);
}

int context_compare_exchange(struct context *context, guest_addr address, uint32_t *expected,
                             uint32_t desired)
{
    uint32_t found;
    if (!mock_space_writable(context->space, address) ||
        space_read(context->space, &found, address, sizeof found) != sizeof found)
        return -EFAULT;
    if (found == *expected && space_write(context->space, address, &desired, sizeof found) != sizeof found)
        return -EFAULT;
    *expected = found;
    return 0;
}

/* There is no mailbox, as on the ptrace platform. */

const void *context_prefetched(struct context *context, guest_addr address, size_t *available)
{
    return NULL;
}

bool context_defer_write(struct context *context, guest_addr to, const void *from, size_t size)
{
    return false;
}

void context_flush_writes(struct context *context)
{
}

void context_settle(struct context *context)
{
}

/* Answers and loans are taken, and never used. */

void context_set_ids(struct context *context, int pid, int tid)
{
}

void context_quote(struct context *context, const char *path, int flags, const struct stat *status)
{
    ASSERT(path[0] == '/');
}

void platform_set_tree_version(struct platform *platform, uint64_t version)
{
}

void *context_loan_room(struct context *context)
{
    return context->space->platform->loan;
}

void context_lend(struct context *context, const struct loan *loan)
{
    ASSERT(loan->size <= LOAN_BYTES);
}

bool context_resumes_apart(const struct context *context)
{
    return true;
}

void context_enlarge_loan(struct context *context, const struct loan *loan)
{
    ASSERT(loan->size <= LOAN_BYTES && loan->status);
}

struct loan_use context_end_loan(struct context *context, size_t size)
{
    return (struct loan_use){0};
}

bool context_alone(const struct context *context)
{
    LIST_FOR_EACH(other, &context->space->platform->contexts, struct context, link)
        if (other->space == context->space && other->state != STOPPED)
            return false;
    return true;
}

int context_patch(struct context *context, guest_addr function)
{
    return -ENOTSUP;
}
