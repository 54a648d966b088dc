/* The guests' vDSO. Clocks are forwarded to the host's vDSO, through a table that the sentry fills in.
 * The host's other entries stay hidden: its getcpu would disagree with the guest's affinity, and its getrandom keeps
 * state in the guest. */
#include <asm/unistd.h>

#define OFFSET_CLOCKS 8
#define NANOSECONDS 1000000000

.macro function name, index
    .org 32 * \index
    .globl __vdso_\name
    .type __vdso_\name, @function
    .weak \name
    .type \name, @function
__vdso_\name:
\name:
.endm

.macro forward number, index
    mov (.Ltable + 8 * \index)(%rip), %rax
    test %rax, %rax
    jz 1f
    jmp *%rax
1:  mov $\number, %eax
    syscall
    ret
.endm

.macro forwarded name, number, index
    function \name, \index
    .cfi_startproc
    forward \number, \index
    .cfi_endproc
    .size __vdso_\name, . - __vdso_\name
.endm

    .text
    forwarded clock_getres, __NR_clock_getres, 1
    forwarded gettimeofday, __NR_gettimeofday, 2
    forwarded time, __NR_time, 3

/* A clock with an offset asks the sentry, which adds it, if the host has no function to call. */
    function clock_gettime, 4
    .cfi_startproc
    cmp $OFFSET_CLOCKS, %edi
    jae 2f
    mov %edi, %eax
    shl $4, %eax
    lea .Loffsets(%rip), %rcx
    add %rax, %rcx
    mov (%rcx), %rax
    or 8(%rcx), %rax
    jnz 3f
2:  forward __NR_clock_gettime, 0
3:  mov .Ltable(%rip), %rax
    test %rax, %rax
    jz 1b
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rsi, (%rsp)
    mov %rcx, 8(%rsp)
    call *%rax
    mov (%rsp), %rsi
    mov 8(%rsp), %rcx
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    test %eax, %eax
    jnz 5f
    mov (%rcx), %rdi
    mov 8(%rcx), %rdx
    add 8(%rsi), %rdx
    cmp $NANOSECONDS, %rdx
    jb 4f
    sub $NANOSECONDS, %rdx
    inc %rdi
4:  add %rdi, (%rsi)
    mov %rdx, 8(%rsi)
5:  ret
    .cfi_endproc
    .size __vdso_clock_gettime, . - __vdso_clock_gettime

/* struct vdso_table. */
    .section .table, "a"
.Ltable:
    .fill 4, 8, 0
.Loffsets:
    .fill 2 * OFFSET_CLOCKS, 8, 0

    .section .note.GNU-stack, "", @progbits
