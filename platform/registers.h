/* A guest thread's registers on x86-64. */
#pragma once

#include "base/macros.h"

/* Up to `flags`, the order is that of Linux's struct sigcontext. */
struct registers {
    uint64_t r8, r9, r10, r11, r12, r13, r14, r15;
    uint64_t rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, flags;
    uint64_t fs_base;
};

/* Where Linux ends the addresses of a process. */
#define USER_ADDRESS_END ((guest_addr)0x7ffffffff000)

/* The length of the `syscall` instruction. */
enum { SYSCALL_INSTRUCTION_BYTES = 2 };

static inline void registers_syscall_arguments(const struct registers *registers, uint64_t arguments[6])
{
    arguments[0] = registers->rdi;
    arguments[1] = registers->rsi;
    arguments[2] = registers->rdx;
    arguments[3] = registers->r10;
    arguments[4] = registers->r8;
    arguments[5] = registers->r9;
}

static inline void registers_set_result(struct registers *registers, long result)
{
    registers->rax = (uint64_t)result;
}

static inline long registers_result(const struct registers *registers)
{
    return (long)registers->rax;
}

/* Makes the thread issue syscall `number` from the instruction that it has just left. */
static inline void registers_repeat_syscall(struct registers *registers, long number)
{
    registers->rax = (uint64_t)number;
    registers->rip -= SYSCALL_INSTRUCTION_BYTES;
}

/* The state in which a program starts. */
static inline struct registers registers_initial(guest_addr entry, guest_addr stack)
{
    return (struct registers){.rip = entry, .rsp = stack, .flags = 0x202};
}
