/* The stub. It is copied into the first guest process, from which all others descend, so it names no
 * absolute address. A guest may jump anywhere in it and gains nothing: its thread's filter still holds. */
#include "platform/stub/layout.h"

#include <asm/errno.h>
#include <asm/prctl.h>
#include <asm/unistd.h>

#define CLONE_THREAD 0x10000
#define SIGSYS 31
#define SI_SYSCALL 24
#define SECCOMP_SET_MODE_FILTER 1
#define PATH_MAX 4096
#define PREFETCH_STRING 1
#define PREFETCH_FIXED 2
#define SYSCALL_LIMIT 512

#define BOARD(field) (.Lstart + REGION_CONTROL - REGION_CODE + (field))(%rip)
#define BOX(field) %gs:(field)
#define SAVED(register) %gs:(BOX_FRAME + FRAME_##register)

.macro each_register action
    \action FRAME_R8, r8
    \action FRAME_R9, r9
    \action FRAME_R10, r10
    \action FRAME_R11, r11
    \action FRAME_R12, r12
    \action FRAME_R13, r13
    \action FRAME_R14, r14
    \action FRAME_R15, r15
    \action FRAME_RDI, rdi
    \action FRAME_RSI, rsi
    \action FRAME_RBP, rbp
    \action FRAME_RBX, rbx
    \action FRAME_RDX, rdx
    \action FRAME_RAX, rax
    \action FRAME_RCX, rcx
.endm
.macro save offset, register
    mov %\register, %gs:(BOX_FRAME + \offset)
.endm
.macro restore offset, register
    mov %gs:(BOX_FRAME + \offset), %\register
.endm

/* Jumps to `target` if the address in %rax lies from `first` up to `last`. Uses %rcx. */
.macro if_within first, last, target
    lea \first(%rip), %rcx
    neg %rcx
    add %rax, %rcx
    cmp $(\last - \first), %rcx
    jb \target
.endm

    .section .rodata
    .balign 64
    .globl stub_start, stub_end, stub_mapper, stub_patched_entry, stub_signal_entry, stub_sigreturn
    .globl stub_exchange
stub_start:
.Lstart:

/* Snapshots hold jumps to this address, so it stays first. On the ptrace platform it is an int3. */
stub_patched_entry:
    jmp .Lpatched_entry

/* ---- The mapper ----
 * It has no stack and reads only pages that no guest can write.
 * %r15: its order page. %r14: the last sequence that it ran. %r12: the last result. */

.Lreport:
    cmpl $0, BOARD(BOARD_LISTENER)
    je 1f
    mov $DOORBELL_CALL, %eax
    mov %r14, %rdi
    movabs $STUB_MARK, %rsi
    mov %r12, %rdx
    syscall
    jmp .Lmapper
1:  int3
stub_mapper:
.Lmapper:
    cmp ORDERS_SEQUENCE(%r15), %r14
    je .Lreport
    mov ORDERS_SEQUENCE(%r15), %r14
    mov ORDERS_COUNT(%r15), %rbx
    lea ORDERS_LIST(%r15), %r13
.Lnext_order:
    sub $1, %rbx
    jb .Lreport
    mov 0(%r13), %rax
    mov 8(%r13), %rdi
    mov 16(%r13), %rsi
    mov 24(%r13), %rdx
    mov 32(%r13), %r10
    mov 40(%r13), %r8
    mov 48(%r13), %r9
    mov ORDER_CHILD(%r13), %rbp
    add $ORDER_BYTES, %r13
    syscall
    mov %rax, %r12
    cmp $-4096, %rax
    ja .Lreport
    test %rax, %rax
    jnz .Lnext_order
    test %rbp, %rbp
    jz .Lnext_order

    /* The child of a clone. */
    test $CLONE_THREAD, %edi
    jnz .Lnew_thread
    mov %rbp, %r15
    xor %r14d, %r14d
    jmp .Lmapper

/* ---- A new guest thread ----
 * %rbp: its slot. Signals are blocked, and it touches nothing writable until its filter is on. */

.Lnew_thread:
    mov BOARD(BOARD_NICE), %edx
    test %edx, %edx
    jz 1f
    mov $__NR_setpriority, %eax
    xor %edi, %edi
    xor %esi, %esi
    syscall
1:  mov $__NR_arch_prctl, %eax
    mov $ARCH_SET_GS, %edi
    mov %rbp, %rsi
    syscall
    test %rax, %rax
    jnz .Ldie
    mov $__NR_seccomp, %eax
    mov $SECCOMP_SET_MODE_FILTER, %edi
    xor %esi, %esi
    lea BOARD(BOARD_FILTER), %rdx
    syscall
    test %rax, %rax
    jnz .Ldie
    cmpl $0, BOARD(BOARD_LISTENER)
    jne .Lwait
    int3

.Ldie:
    hlt
    jmp .Ldie

/* On the ptrace platform the sentry borrows the thread for this. */
stub_exchange:
    lock cmpxchg %edx, (%rdi)
    int3

/* ---- Ways in ---- */

/* From a trampoline, in place of `syscall`. %rcx: where to return. */
.Lpatched_entry:
    mov %rsp, SAVED(RSP)
    mov BOX(BOX_SELF), %rsp
    lea BOX_STACK(%rsp), %rsp
    pushfq
    pop %r11
    each_register save
    mov %rcx, SAVED(RIP)
    mov %r11, SAVED(FLAGS)
    cld
    movl $ENTRY_PATCHED, BOX(BOX_ENTRY)
#include "platform/stub/answers.inc"
.Ltrip:
    mov SAVED(RAX), %eax
    jmp .Lsyscall

/* The handler of SIGSYS, of faults and of the kick, on the slot's signal stack with the kick blocked. */
stub_signal_entry:
    mov FRAME_RIP(%rdx), %rax
    if_within .Lstart, .Lend, .Lsignal_in_stub
    mov %edi, %ebx
    mov BOX(BOX_SELF), %rbp
    lea BOX_SIGINFO(%rbp), %rdi
    mov $4, %ecx
    rep movsq
    lea FRAME_R8(%rdx), %rsi
    lea (BOX_FRAME + FRAME_R8)(%rbp), %rdi
    mov $((FRAME_VECTORS + 8 - FRAME_R8) / 8), %ecx
    rep movsq
    movl $ENTRY_SIGNAL, BOX(BOX_ENTRY)
    mov BOX(BOX_SIGINFO + SI_SYSCALL), %eax
    cmp $SIGSYS, %ebx
    jne .Lentered

/* Copies the inputs that the board lists for call %eax into the windows. */
.Lsyscall:
    cltq
    mov %rax, BOX(BOX_NUMBER)
    movq $0, BOX(BOX_WINDOWS + 8)
    movq $0, BOX(BOX_WINDOWS + 24)
    cmp $SYSCALL_LIMIT, %rax
    jae .Lentered
    lea BOARD(BOARD_PREFETCHES), %rbx
    mov (%rbx, %rax, 8), %rbx       /* two of: kind, argument, 16 bits of size */
    mov BOX(BOX_SELF), %rbp
    lea BOX_WINDOWS(%rbp), %r12
    lea SLOT_WINDOWS(%rbp), %r13
    lea .Largument_places(%rip), %r14
.Lprefetch:
    test %bl, %bl
    jz .Lentered
    movzbl %bh, %eax
    movzbl (%r14, %rax), %ecx
    mov BOX_FRAME(%rbp, %rcx), %rsi
    mov %rsi, (%r12)
    mov %r13, %rdi
    test %rsi, %rsi
    jz .Lprefetched
    cmp $PREFETCH_STRING, %bl
    je 2f
    mov %ebx, %ecx
    shr $16, %ecx
    cmp $PREFETCH_FIXED, %bl
    je 1f
    movzbl 1(%r14, %rax), %ecx
    mov BOX_FRAME(%rbp, %rcx), %rcx
    mov $WINDOW_BYTES, %eax
    cmp %rax, %rcx
    cmova %rax, %rcx
1:  rep movsb
    jmp .Lprefetched
2:  mov $PATH_MAX, %ecx
3:  movzbl (%rsi), %eax
    mov %al, (%rdi)
    inc %rsi
    inc %rdi
    test %al, %al
    jz .Lprefetched
    dec %ecx
    jnz 3b
.Lprefetched:
    sub %r13, %rdi
    mov %rdi, 8(%r12)
    add $16, %r12
    add $WINDOW_BYTES, %r13
    shr $32, %rbx
    jmp .Lprefetch

.Lentered:
    cmpl $0, BOARD(BOARD_FSGSBASE)
    je .Lpost
    rdfsbase %rax
    mov %rax, BOX(BOX_FS_BASE)

/* ---- The trip ---- */

.Lpost:
    movl $0, BOX(BOX_KICKED)
.Lpost_again:
    mov $CPU_SEGMENT, %eax
    lsl %eax, %eax
    and $CPU_MASK, %eax
    mov %eax, BOX(BOX_CPU)
    movl $STATE_POSTED, BOX(BOX_STATE)
.Lwait:
    mov BOX(BOX_CPU), %ebp
    mov BOARD(BOARD_SPINS), %ebx
1:  mov BOX(BOX_STATE), %eax
    cmp $STATE_REPLIED, %eax
    je .Lreplied
    cmp $STATE_BLOCKED, %eax
    je 2f
    mov BOARD(BOARD_SENTRY_CPU), %eax
    test %eax, %eax
    js 2f
    cmp %eax, %ebp
    je 2f
    pause
    sub $1, %ebx
    ja 1b
2:  mov $1, %eax
    xchg %eax, BOX(BOX_SLEEPING)
    cmpl $STATE_REPLIED, BOX(BOX_STATE)
    je 3f
    mov $DOORBELL_CALL, %eax
    movabs $STUB_MARK, %rsi
    syscall
3:  movl $0, BOX(BOX_SLEEPING)
    jmp .Lwait

.Lreplied:
    mov BOX(BOX_COMMAND), %eax
    cmp $COMMAND_SAVE, %eax
    je .Lsave_vectors
    cmp $COMMAND_EXCHANGE, %eax
    je .Lexchange

    mov BOX(BOX_SELF), %rbp
    lea SLOT_WRITES(%rbp), %rbx
    mov BOX(BOX_WRITES), %r12d
    add %rbx, %r12
.Lnext_write:
    cmp %r12, %rbx
    jae .Lwritten
    mov (%rbx), %rdi
    mov 8(%rbx), %rcx
    lea 16(%rbx), %rsi
    lea 31(%rbx, %rcx), %rbx
    and $-16, %rbx
    rep movsb
    jmp .Lnext_write
.Lwritten:

    cmpl $0, BOX(BOX_SET_FS)
    je .Lleave
    mov BOX(BOX_FS_BASE), %rsi
    cmpl $0, BOARD(BOARD_FSGSBASE)
    je 1f
    wrfsbase %rsi
    jmp .Lleave
1:  mov $__NR_arch_prctl, %eax
    mov $ARCH_SET_FS, %edi
    movabs $STUB_MARK, %rdx
    syscall

/* ---- The way out ----
 * A kick that lands in here starts it again from the top, so the check of BOX_KICKED cannot miss one. */

.Lleave:
    mov BOX(BOX_SELF), %rsp
    cmpl $COMMAND_JUMP, BOX(BOX_COMMAND)
    jne 1f
    cmpl $0, BOX(BOX_KICKED)
    jne .Lkicked
    lea BOX_STACK(%rsp), %rsp
    pushq SAVED(FLAGS)
    popfq
    each_register restore
    mov SAVED(RSP), %rsp
    jmp *SAVED(RIP)
1:  cmpl $0, BOX(BOX_KICKED)
    jne .Lkicked
    add $BOX_FRAME, %rsp
    mov $__NR_rt_sigreturn, %eax
    movabs $STUB_MARK, %rsi
    syscall
.Lleft:

.Lkicked:
    cld
    movl $ENTRY_KICKED, BOX(BOX_ENTRY)
    jmp .Lpost

/* ---- Errands for the sentry ---- */

.Lsave_vectors:
    mov BOARD(BOARD_FEATURES), %eax
    mov BOARD(BOARD_FEATURES + 4), %edx
    test %eax, %eax
    jz 1f
    xsave64 BOX(SLOT_VECTORS)
    jmp .Ldone
1:  fxsave64 BOX(SLOT_VECTORS)
    jmp .Ldone

.Lexchange:
    mov BOX(BOX_EXCHANGE), %rdi
    mov BOX(BOX_EXCHANGE + 8), %eax
    mov BOX(BOX_EXCHANGE + 12), %edx
    lock cmpxchg %edx, (%rdi)
    mov %eax, BOX(BOX_EXCHANGE + 8)
    movl $0, BOX(BOX_EXCHANGE + 16)
.Ldone:
    movl $ENTRY_DONE, BOX(BOX_ENTRY)
    jmp .Lpost_again

/* ---- A signal that lands in the stub ----
 * A kick is noted for the way out. A fault in one of the copies abandons that copy. Anything else ends the
 * process, by faulting with every signal blocked. */

.Lsignal_in_stub:
    cmp $KICK_SIGNAL, %edi
    jne 1f
    movl $1, BOX(BOX_KICKED)
    lea .Lleave(%rip), %rbx
    if_within .Lleave, .Lleft, 2f
    ret
1:  lea .Ltrip(%rip), %rbx
    if_within .Lanswers, .Ltrip, 2f
    lea .Lentered(%rip), %rbx
    if_within .Lprefetch, .Lprefetched, 2f
    lea .Lnext_write(%rip), %rbx
    if_within .Lnext_write, .Lwritten, 2f
    lea .Ldone(%rip), %rbx
    if_within .Lexchange, .Ldone, 2f
    movq $-1, FRAME_BLOCKED(%rdx)
    lea .Ldie(%rip), %rbx
2:  mov %rbx, FRAME_RIP(%rdx)
    ret

stub_sigreturn:
    mov $__NR_rt_sigreturn, %eax
    movabs $STUB_MARK, %rsi
    syscall
    jmp .Ldie

.Largument_places:
    .byte FRAME_RDI, FRAME_RSI, FRAME_RDX, FRAME_R10, FRAME_R8, FRAME_R9, FRAME_R9
.Lend:
stub_end:

    .section .note.GNU-stack, "", @progbits
