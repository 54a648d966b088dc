/* The guests' vDSO. Clocks are forwarded to the host's vDSO, through a table that the sentry fills in.
 * The host's other entries stay hidden: its getcpu would disagree with --cpus, and its getrandom keeps
 * state in the guest. */
#include "platform/stub/layout.h"

#include <asm/unistd.h>

.macro entry name
    .globl __vdso_\name
    .type __vdso_\name, @function
    .weak \name
    .type \name, @function
__vdso_\name:
\name:
.endm

.macro forward name, number, index
    entry \name
    .cfi_startproc
    mov (.Ltable + 8 * \index)(%rip), %rax
    test %rax, %rax
    jz 1f
    jmp *%rax
1:  mov $\number, %eax
    syscall
    ret
    .cfi_endproc
    .size __vdso_\name, . - __vdso_\name
.endm

    .text
    forward clock_gettime, __NR_clock_gettime, 0
    forward clock_getres, __NR_clock_getres, 1
    forward gettimeofday, __NR_gettimeofday, 2
    forward time, __NR_time, 3

    entry getcpu
    .cfi_startproc
    mov $CPU_SEGMENT, %eax
    lsl %eax, %eax
    and $CPU_MASK, %eax
    xor %edx, %edx
    divl (.Ltable + 32)(%rip)
    test %rdi, %rdi
    jz 1f
    mov %edx, (%rdi)
1:  test %rsi, %rsi
    jz 2f
    movl $0, (%rsi)
2:  xor %eax, %eax
    ret
    .cfi_endproc
    .size __vdso_getcpu, . - __vdso_getcpu

/* struct vdso_table. */
    .section .table, "a"
.Ltable:
    .fill 5, 8, 0

    .section .note.GNU-stack, "", @progbits
