/* A fiber is a stack on which a handler can sleep. The event loop enters one, and it leaves again. */
#pragma once

#include "base/macros.h"

/* Handlers keep their frames well below this. A guard page lies beneath. */
#define FIBER_STACK_BYTES (256 * KIB)

struct fiber {
    void *stack;
    void *saved, *resumer; /* stack pointers */
    void (*run)(void *argument);
    void *argument;
    const void *resumer_stack; /* for ASan */
    size_t resumer_size;
};

/* `run` never returns: it leaves for the last time instead. The fiber must not be moved. */
int fiber_create(struct fiber *fiber, void (*run)(void *argument), void *argument);
void fiber_destroy(struct fiber *fiber);

void fiber_enter(struct fiber *fiber);
void fiber_leave(struct fiber *fiber);
