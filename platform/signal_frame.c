#include "platform/signal_frame.h"

#include <stdalign.h>
#include <string.h>

enum {
    RED_ZONE_BYTES = 128,
    STACK_ALIGNMENT = 16,
    VECTOR_ALIGNMENT = 64,
    VECTOR_BYTES_MAX = 16384, /* AMX needs 11 KiB */
    LEGACY_VECTOR_BYTES = 512,
    VECTOR_MAGIC_OFFSET = 464,
    USER_CODE_SEGMENT = 0x33,
    USER_DATA_SEGMENT = 0x2b,
    USER_PRIVILEGE = 3,
};

enum { CONTEXT_HAS_XSAVE = 1, CONTEXT_HAS_SS = 2, CONTEXT_STRICT_SS = 4 };

enum {
    FLAG_TRAP = 0x100,
    FLAG_DIRECTION = 0x400,
    FLAG_RESUME = 0x10000,
    FLAG_ALIGNMENT_CHECK = 0x40000,
    FLAGS_ARITHMETIC = 0x8d5,
    FLAGS_CLEARED_FOR_HANDLER = FLAG_TRAP | FLAG_DIRECTION | FLAG_RESUME,
    FLAGS_RESTORED = FLAGS_CLEARED_FOR_HANDLER | FLAG_ALIGNMENT_CHECK | FLAGS_ARITHMETIC,
};

#define SAVED_REGISTER_BYTES offsetof(struct registers, fs_base)

struct frame_context {
    uint64_t flags;
    guest_addr link;
    struct signal_stack stack;
    unsigned char registers[SAVED_REGISTER_BYTES];
    uint16_t cs, gs, fs, ss;
    uint64_t error_code, trap_number, old_mask, fault_address;
    guest_addr vectors;
    uint64_t reserved[8];
    uint64_t blocked;
};

struct frame {
    guest_addr return_address;
    struct frame_context context;
    siginfo_t info;
};

_Static_assert(sizeof(struct frame) == 440, "Linux's struct rt_sigframe");

struct placement {
    guest_addr frame, vectors;
};

static bool stack_contains(const struct signal_stack *stack, guest_addr pointer)
{
    return pointer > stack->base && pointer - stack->base <= stack->size;
}

bool signal_stack_in_use(const struct signal_stack *stack, const struct registers *registers)
{
    return !(stack->flags & STACK_AUTODISARM) && stack_contains(stack, registers->rsp);
}

static guest_addr align_down(guest_addr address, uint64_t alignment)
{
    return address & ~(alignment - 1);
}

/* Addresses may wrap here: the copies refuse whatever is not mapped. */
static int place_frame(const struct registers *registers, const struct signal_action *action,
                       const struct signal_stack *stack, size_t vector_size, struct placement *place)
{
    struct registers below = {.rsp = registers->rsp - RED_ZONE_BYTES};
    bool switching = (action->flags & SA_ONSTACK) && stack->size && !signal_stack_in_use(stack, &below);
    guest_addr top = switching ? stack->base + stack->size : below.rsp;

    place->vectors = align_down(top - vector_size, VECTOR_ALIGNMENT);
    place->frame = align_down(place->vectors - sizeof(struct frame), STACK_ALIGNMENT) - sizeof(guest_addr);
    if ((switching || signal_stack_in_use(stack, registers)) && !stack_contains(stack, place->frame))
        return -EFAULT;
    return 0;
}

static void enter_handler(struct registers *registers, guest_addr handler, int number, guest_addr frame)
{
    registers->rdi = (uint64_t)number;
    registers->rsi = frame + offsetof(struct frame, info);
    registers->rdx = frame + offsetof(struct frame, context);
    registers->rax = 0;
    registers->rsp = frame;
    registers->rip = handler;
    registers->flags &= ~(uint64_t)FLAGS_CLEARED_FOR_HANDLER;
}

int signal_frame_push(const struct signal_thread *thread, const struct signal_action *action,
                      const siginfo_t *info, const struct signal_saved *saved,
                      const struct fault_details *fault)
{
    alignas(VECTOR_ALIGNMENT) unsigned char vectors[VECTOR_BYTES_MAX];
    size_t vector_size = platform_vector_size(thread->platform);
    if (!(action->flags & ACTION_HAS_RESTORER) || vector_size > sizeof vectors)
        return -EFAULT;
    memset(vectors, 0, vector_size);
    TRY(context_save_vectors(thread->context, vectors));

    struct registers *registers = context_registers(thread->context);
    struct placement place;
    TRY(place_frame(registers, action, &saved->stack, vector_size, &place));
    struct frame frame = {
        .return_address = action->restorer,
        .context = {.flags = CONTEXT_HAS_XSAVE | CONTEXT_HAS_SS | CONTEXT_STRICT_SS,
                    .stack = saved->stack,
                    .cs = USER_CODE_SEGMENT,
                    .ss = USER_DATA_SEGMENT,
                    .error_code = fault->error_code,
                    .trap_number = fault->trap_number,
                    .old_mask = saved->blocked,
                    .fault_address = fault->address,
                    .vectors = place.vectors,
                    .blocked = saved->blocked},
        .info = *info,
    };
    memcpy(frame.context.registers, registers, SAVED_REGISTER_BYTES);
    TRY(copy_out(thread->caller, place.vectors, vectors, vector_size));
    TRY(copy_out(thread->caller, place.frame, &frame, sizeof frame));

    TRY(context_load_vectors(thread->context, NULL));
    enter_handler(registers, action->handler, info->si_signo, place.frame);
    return 0;
}

/* Without XSAVE's magic number, only the legacy part of the state has to be there. */
static int restore_vectors(const struct signal_thread *thread, guest_addr from)
{
    if (!from)
        return context_load_vectors(thread->context, NULL);

    alignas(VECTOR_ALIGNMENT) unsigned char vectors[VECTOR_BYTES_MAX];
    size_t size = platform_vector_size(thread->platform);
    if (size > sizeof vectors)
        return -EFAULT;
    size_t copied = thread->caller->ops->read(thread->caller, vectors, from, size);
    memset(vectors + copied, 0, size - copied);

    uint32_t magic;
    memcpy(&magic, vectors + VECTOR_MAGIC_OFFSET, sizeof magic);
    bool extended = magic == FP_XSTATE_MAGIC1;
    if (copied < (extended ? size : LEGACY_VECTOR_BYTES) ||
        from % (extended ? VECTOR_ALIGNMENT : STACK_ALIGNMENT))
        return -EFAULT;
    return context_load_vectors(thread->context, vectors);
}

/* Guests run in 64-bit mode only. */
static bool segments_valid(const struct frame_context *context)
{
    return (context->cs | USER_PRIVILEGE) == USER_CODE_SEGMENT &&
           ((context->ss | USER_PRIVILEGE) == USER_DATA_SEGMENT || !(context->flags & CONTEXT_STRICT_SS));
}

int signal_frame_pop(const struct signal_thread *thread, struct signal_saved *saved)
{
    struct registers *registers = context_registers(thread->context);
    struct frame_context context;
    TRY(copy_in(thread->caller, &context, registers->rsp, sizeof context));
    if (!segments_valid(&context))
        return -EFAULT;
    TRY(restore_vectors(thread, context.vectors));

    uint64_t kept_flags = registers->flags & ~(uint64_t)FLAGS_RESTORED;
    memcpy(registers, context.registers, SAVED_REGISTER_BYTES);
    registers->flags = kept_flags | (registers->flags & FLAGS_RESTORED);
    *saved = (struct signal_saved){.blocked = context.blocked, .stack = context.stack};
    return 0;
}
