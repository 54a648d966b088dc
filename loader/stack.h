/* The initial stack. From the top down: the program's path, its environment and arguments, the platform's
 * name, random bytes, the auxiliary vector, the two vectors of pointers, and the argument count. */
#pragma once

#include "loader/load.h"

/* What the auxiliary vector tells of the loaded images. */
struct stack_facts {
    guest_addr headers, entry; /* of the executable */
    guest_addr interpreter, vdso;
    uint8_t random[16];
    uint16_t padding; /* random, so that the stack pointer's place in its page varies */
};

/* An upper bound on what stack_write uses. */
size_t stack_initial_size(const struct program *program);

/* Fills the stack under `layout->stack_top`, and the fields of `layout` that describe it. */
int stack_write(const struct program *program, const struct stack_facts *facts, struct load_target *target,
                struct layout *layout);
