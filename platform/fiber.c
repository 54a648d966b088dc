#include "platform/fiber.h"

#include <sys/mman.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ADDRESS_SANITIZER
#endif
#endif

/* ASan has to be told which stack is in use. */
#if defined(ADDRESS_SANITIZER) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#define IF_SANITIZED(call) call
#else
#define IF_SANITIZED(call)
#endif

void fiber_switch(void **save, void *load);
void fiber_begin(void);

/* What fiber_switch pops. */
struct switch_frame {
    uintptr_t r15, r14, r13, r12, rbx, rbp, return_address;
};

#define MAPPING_BYTES (PAGE_BYTES + FIBER_STACK_BYTES)

static void start(struct fiber *fiber)
{
    IF_SANITIZED(__sanitizer_finish_switch_fiber(NULL, &fiber->resumer_stack, &fiber->resumer_size));
    fiber->run(fiber->argument);
}

int fiber_create(struct fiber *fiber, void (*run)(void *argument), void *argument)
{
    char *stack = mmap(NULL, MAPPING_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return -ENOMEM;
    if (mprotect(stack + PAGE_BYTES, FIBER_STACK_BYTES, PROT_READ | PROT_WRITE)) {
        munmap(stack, MAPPING_BYTES);
        return -ENOMEM;
    }
    struct switch_frame *frame = (struct switch_frame *)(stack + MAPPING_BYTES) - 1;
    *frame = (struct switch_frame){
        .r12 = (uintptr_t)start, .r13 = (uintptr_t)fiber, .return_address = (uintptr_t)fiber_begin};
    *fiber = (struct fiber){.stack = stack, .saved = frame, .run = run, .argument = argument};
    return 0;
}

void fiber_destroy(struct fiber *fiber)
{
    if (!fiber->stack)
        return;
    IF_SANITIZED(__asan_unpoison_memory_region(fiber->stack, MAPPING_BYTES));
    munmap(TAKE(fiber->stack), MAPPING_BYTES);
}

void fiber_enter(struct fiber *fiber)
{
    IF_SANITIZED(void *frames);
    IF_SANITIZED(__sanitizer_start_switch_fiber(&frames, fiber->stack, MAPPING_BYTES));
    fiber_switch(&fiber->resumer, fiber->saved);
    IF_SANITIZED(__sanitizer_finish_switch_fiber(frames, NULL, NULL));
}

void fiber_leave(struct fiber *fiber)
{
    IF_SANITIZED(void *frames);
    IF_SANITIZED(__sanitizer_start_switch_fiber(&frames, fiber->resumer_stack, fiber->resumer_size));
    fiber_switch(&fiber->saved, fiber->resumer);
    IF_SANITIZED(__sanitizer_finish_switch_fiber(frames, &fiber->resumer_stack, &fiber->resumer_size));
}
