/* The guests' vDSO. Clocks are forwarded to the host's vDSO, through a table that the sentry fills in.
 * The host's other entries stay hidden: its getcpu would disagree with the guest's affinity, and its getrandom keeps
 * state in the guest. */
#include <asm/unistd.h>

.macro forward name, number, index
    .globl __vdso_\name
    .type __vdso_\name, @function
    .weak \name
    .type \name, @function
__vdso_\name:
\name:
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

/* struct vdso_table. */
    .section .table, "a"
.Ltable:
    .fill 4, 8, 0

    .section .note.GNU-stack, "", @progbits
