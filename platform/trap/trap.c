/* The trap back end. A guest thread enters the stub by SIGSYS or from a patched call site, posts its
 * registers in its mailbox, and waits there or at the doorbell.
 *
 * Whatever is read from a mailbox is only the guest's own state: a lie changes what that guest asks for. */
#include "platform/host/lifetime.h"
#include "platform/host/mapper.h"
#include "platform/host/pages.h"
#include "platform/host/threads.h"
#include "platform/trap/spinner.h"

#include <linux/audit.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* How long the sentry serves mailboxes before it looks at its descriptors again. */
#define LOOK_INTERVAL (100 * MICROSECOND)

/* Where a signal frame keeps cs and ss, with their values in 64-bit code. */
#define USER_SEGMENTS (0x33ULL | 0x2bULL << 48)

#define GENERAL_REGISTER_BYTES offsetof(struct registers, fs_base)

static void prepare(struct context *context)
{
    struct mailbox *box = context->box;
    box->self = context->slot;
    box->state = STATE_BLOCKED;
    box->frame.stack.ss_sp = (void *)(context->slot + SLOT_SIGNAL_STACK);
    box->frame.stack.ss_size = SLOT_WINDOWS - SLOT_SIGNAL_STACK;
}

static int start(struct context *context)
{
    context_mark_stopped(context);
    return 0;
}

static struct event signal_event(const struct mailbox *box)
{
    int signal = READ_ONCE(box->siginfo.signal);
    switch (signal) {
    case SIGSYS:
        if (READ_ONCE(box->siginfo.architecture) != AUDIT_ARCH_X86_64)
            return (struct event){.kind = EVENT_FOREIGN_SYSCALL};
        return (struct event){
            .kind = EVENT_SYSCALL, .number = (int)READ_ONCE(box->number), .patchable = true};
    case SIGSEGV:
    case SIGBUS:
    case SIGILL:
    case SIGFPE:
    case SIGTRAP:
        return (struct event){
            .kind = EVENT_FAULT,
            .signal = signal,
            .code = READ_ONCE(box->siginfo.code),
            .address = READ_ONCE(box->siginfo.address),
            .details = {box->frame.registers[REG_ERR], box->frame.registers[REG_TRAPNO],
                        box->frame.registers[REG_CR2]},
        };
    default:
        return (struct event){.kind = EVENT_INTERRUPT};
    }
}

static void take_post(struct context *context)
{
    struct mailbox *box = context->box;
    atomic_store_explicit(&box->state, STATE_TAKEN, memory_order_relaxed);
    if (context->trap.on_errand) {
        context->trap.on_errand = false;
        context_mark_stopped(context);
        return;
    }

    /* A kick on the way to rt_sigreturn leaves everything as the sentry set it. */
    uint32_t entry = READ_ONCE(box->entry);
    if (entry != ENTRY_KICKED || READ_ONCE(box->command) == COMMAND_JUMP) {
        memcpy(&context->registers, box->frame.registers, GENERAL_REGISTER_BYTES);
        context->registers.fs_base = context->trap.fs_base = READ_ONCE(box->fs_base);
        context->trap.vectors = entry == ENTRY_SIGNAL ? VECTORS_IN_FRAME : VECTORS_LIVE;
    }
    context->trap.patched = entry == ENTRY_PATCHED;
    struct event event = {.kind = EVENT_INTERRUPT};
    if (entry == ENTRY_SIGNAL)
        event = signal_event(box);
    else if (entry == ENTRY_PATCHED)
        event = (struct event){.kind = EVENT_SYSCALL, .number = (int)READ_ONCE(box->number)};
    for (size_t i = 0; event.kind == EVENT_SYSCALL && i < PREFETCHES_PER_CALL; i++) {
        uint64_t size = READ_ONCE(box->windows[i].size);
        context->trap.windows[i] =
            (struct window){READ_ONCE(box->windows[i].address), MIN(size, WINDOW_BYTES)};
    }
    spinner_note_call(context->space->platform, (int)READ_ONCE(box->cpu));
    context_stopped(context, event);
}

static bool posted(const struct context *context)
{
    return atomic_load_explicit(&context->box->state, memory_order_acquire) == STATE_POSTED;
}

static void rang(struct thread *thread, uint64_t sequence, int64_t result)
{
    struct context *context = CONTAINER_OF(thread, struct context, thread);
    context->trap.bell_checked = false;
    if (!context_running(context))
        return;
    if (posted(context))
        take_post(context);
    else
        spinner_wake(context->space->platform, thread);
}

static void reply(struct context *context, uint32_t command)
{
    struct platform *platform = context->space->platform;
    if (context->trap.idle)
        spinner_note_handoff(platform);
    context->trap.idle = false;
    context->box->command = command;
    context_mark_running(context);
    context->box->state = STATE_REPLIED;
    if (context->thread.ringing)
        spinner_wake(platform, &context->thread);
    else if (context->box->sleeping)
        platform->bell_expected = true;
    spinner_note_reply(platform);
}

static void resume(struct context *context)
{
    struct mailbox *box = context->box;
    memcpy(box->frame.registers, &context->registers, GENERAL_REGISTER_BYTES);
    box->set_fs_base = context->registers.fs_base != context->trap.fs_base;
    box->fs_base = context->trap.fs_base = context->registers.fs_base;
    box->write_bytes = context->trap.write_bytes;
    context->trap.write_bytes = context->trap.write_count = 0;
    memset(context->trap.windows, 0, sizeof context->trap.windows);
    if (context->trap.vectors == VECTORS_IN_SLOT) {
        box->frame.vectors = context->slot + SLOT_VECTORS;
        box->frame.registers[REG_CSGSFS] = USER_SEGMENTS;
    }
    reply(context, context->trap.vectors == VECTORS_LIVE ? COMMAND_JUMP : COMMAND_SIGRETURN);
}

void context_idle(struct context *context)
{
    if (context_running(context))
        return;
    context->trap.idle = true;
    atomic_store_explicit(&context->box->state, STATE_BLOCKED, memory_order_relaxed);
}

/* A filter cannot confine tgkill to one process, but a timer can signal only its own. */
static void interrupt(struct context *context)
{
    struct space *space = context->space;
    if (posted(context)) {
        take_post(context);
        return;
    }
    context->trap.bell_checked = false;
    if (!context->trap.has_timer) {
        struct sigevent target = {.sigev_notify = SIGEV_THREAD_ID,
                                  .sigev_signo = KICK_SIGNAL,
                                  ._sigev_un._tid = thread_id(&context->thread)};
        mapper_order(space, ORDER(SYS_timer_create, CLOCK_MONOTONIC,
                                  mapper_data(space, &target, sizeof target), answer_address(context)));
        if (mapper_run(space) < 0) {
            context->interrupted = false;
            return;
        }
        memcpy(&context->trap.timer, context->box->answer, sizeof context->trap.timer);
        context->trap.has_timer = true;
    }
    struct itimerspec at_once = {.it_value.tv_nsec = 1};
    mapper_order(space, ORDER(SYS_timer_settime, (uint64_t)context->trap.timer, 0,
                              mapper_data(space, &at_once, sizeof at_once), 0));
    mapper_run(space);
}

static int run_errand(struct context *context, uint32_t command)
{
    context->trap.on_errand = true;
    reply(context, command);
    while (context_running(context))
        TRY(context->space->platform->options.await(context->owner));
    return context_alive(context) ? 0 : -ESRCH;
}

static int save_vectors(struct context *context, void *state)
{
    size_t size = context->space->platform->vectors.size;
    uint64_t offset = SLOT_VECTORS;
    if (context->trap.vectors == VECTORS_LIVE)
        TRY(run_errand(context, COMMAND_SAVE));
    else if (context->trap.vectors == VECTORS_IN_FRAME)
        offset = READ_ONCE(context->box->frame.vectors) - context->slot;
    if (offset > SLOT_BYTES - size)
        return -EFAULT;
    memcpy(state, (char *)context->box + offset, size);
    return 0;
}

static int load_vectors(struct context *context, const void *state)
{
    TRY(vectors_import(&context->space->platform->vectors, (char *)context->box + SLOT_VECTORS, state));
    context->trap.vectors = VECTORS_IN_SLOT;
    return 0;
}

static int compare_exchange(struct context *context, guest_addr address, uint32_t *expected, uint32_t desired)
{
    struct mailbox *box = context->box;
    box->exchange.address = address;
    box->exchange.expected = *expected;
    box->exchange.desired = desired;
    box->exchange.faulted = true;
    if (run_errand(context, COMMAND_EXCHANGE) || READ_ONCE(box->exchange.faulted))
        return -EFAULT;
    *expected = READ_ONCE(box->exchange.expected);
    return 0;
}

static void hold(struct space *space)
{
    space->stopped = false;
    /* The host then passes over the mapper, which among busy guests would wait twice for a core, and gives
     * the signal to a guest thread. That one runs no further. */
    if (space->held)
        ptrace(PTRACE_INTERRUPT, thread_id(&space->mapper), 0, 0);
    space_signal(space, space->held ? SIGSTOP : SIGCONT);
    LIST_FOR_EACH(context, &space->contexts, struct context, link)
        context->trap.bell_checked = false;
}

/* A signal ends a wait at the doorbell without the sentry's hearing of it, so ask the kernel. */
static bool parked(struct context *context)
{
    if (!context->trap.bell_checked)
        context->trap.bell_checked = thread_still_ringing(context->space->platform, &context->thread);
    return context->trap.bell_checked && context->thread.ringing;
}

static bool take_posts(struct platform *platform)
{
    bool any = false;
    LIST_FOR_EACH(context, &platform->running, struct context, running_link) {
        if (posted(context)) {
            take_post(context);
            any = true;
        }
    }
    return any;
}

static void look(struct platform *platform, nanoseconds deadline)
{
    platform->bell_expected = platform->rings_stale = false;
    loop_wait(platform->options.loop, deadline);
    platform->last_look = monotonic_now();
}

static void poll_contexts(struct platform *platform, bool idle)
{
    /* A thread that rang before its reply came still needs an answer to that ring. */
    if (platform->bell_expected) {
        look(platform, 0);
        return;
    }
    if (platform->to_free.space) {
        pages_free(platform);
        idle = false; /* it has heard from threads meanwhile */
    }
    if (idle && platform->to_fill.space) {
        if (!take_posts(platform))
            pages_fill_slice(platform);
        return;
    }
    nanoseconds before = platform->spinner.last_call;
    if (idle && !spinner_spin(platform, take_posts)) {
        look(platform, NEVER);
        return;
    }
    if (!idle && platform->spinner.on)
        take_posts(platform);
    /* With a call to serve, the look can wait a little longer. */
    bool posted_just_now = platform->spinner.last_call > before;
    if (monotonic_now() - platform->last_look > (posted_just_now ? 4 : 1) * LOOK_INTERVAL)
        look(platform, 0);
}

const struct backend trap_backend = {
    .clone_flags = THREAD_CLONE_FLAGS,
    .prepare = prepare,
    .start = start,
    .rang = rang,
    .resume = resume,
    .interrupt = interrupt,
    .save_vectors = save_vectors,
    .load_vectors = load_vectors,
    .compare_exchange = compare_exchange,
    .hold = hold,
    .hold_is_confirmed = true,
    .parked = parked,
    .poll = poll_contexts,
};
