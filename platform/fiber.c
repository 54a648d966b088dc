#include "platform/fiber.h"

#include <sys/mman.h>

void fiber_switch(void **save, void *load);
void fiber_begin(void);

/* What fiber_switch pops. */
struct switch_frame {
    uintptr_t r15, r14, r13, r12, rbx, rbp, return_address;
};

#define MAPPING_BYTES (PAGE_BYTES + FIBER_STACK_BYTES)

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
        .r12 = (uintptr_t)run, .r13 = (uintptr_t)argument, .return_address = (uintptr_t)fiber_begin};
    *fiber = (struct fiber){.stack = stack, .saved = frame};
    return 0;
}

void fiber_destroy(struct fiber *fiber)
{
    if (fiber->stack)
        munmap(fiber->stack, MAPPING_BYTES);
    fiber->stack = NULL;
}

void fiber_enter(struct fiber *fiber)
{
    fiber_switch(&fiber->resumer, fiber->saved);
}

void fiber_leave(struct fiber *fiber)
{
    fiber_switch(&fiber->saved, fiber->resumer);
}
