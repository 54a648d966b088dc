/* Just enough of an x86-64 decoder to find the instructions before a syscall, and to move them. What it
 * does not know for certain it refuses. */
#pragma once

#include "base/macros.h"

enum instruction_kind {
    INSTRUCTION_PLAIN,    /* does the same at any address */
    INSTRUCTION_RELATIVE, /* has a 32-bit displacement from its own end */
    INSTRUCTION_BRANCH,   /* a conditional jump */
    INSTRUCTION_FIXED,    /* any other change of control: never moved */
};

struct instruction {
    enum instruction_kind kind;
    uint8_t length;
    uint8_t displacement_at; /* for INSTRUCTION_RELATIVE */
    uint8_t condition;       /* for INSTRUCTION_BRANCH */
    int32_t displacement;    /* for both */
};

bool decode_instruction(const uint8_t *code, size_t available, struct instruction *instruction);
