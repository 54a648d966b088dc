/* A part of stub.S: the calls that need no trip. It starts with the guest's registers both live and saved, and
 * ends in the guest or at .Ltrip. Anything doubtful, a fault included, is left to the sentry. */

#define AT_SYMLINK_NOFOLLOW 0x100
#define AT_EMPTY_PATH 0x1000
#define SEEK_CUR 1
#define TCGETS 0x5401
#define TCGETS2 0x802c542a
#define FUTEX_WAIT 0
#define FUTEX_WAKE 1
#define FUTEX_WAIT_BITSET 9
#define FUTEX_PRIVATE 128
#define FUTEX_REALTIME 256
#define LINGER_CYCLES 200000
#define MOST_MISSES 1023

.macro on_call number, target
    cmp $\number, %eax
    je \target
.endm

/* Goes on only if these bytes lie below the stub. Uses %r8 and %r9. */
.macro guests_own start, size
    mov \start, %r8
    add \size, %r8
    jc .Ltrip
    lea .Lstart(%rip), %r9
    cmp %r9, %r8
    ja .Ltrip
.endm

/* Goes on only if descriptor %edi is on loan, with the loan's state in %rax and its bytes left in %rcx. */
.macro on_loan
    cmp BOX(BOX_LOAN_FD), %edi
    jne .Ltrip
    mov BOX(BOX_LOAN), %rax
    bt $LOAN_CLOSED_BIT, %rax
    jc .Ltrip
    mov BOX(BOX_LOAN_SIZE), %ecx
    sub %eax, %ecx
    jb .Ltrip
.endm

.macro file_on_loan
    on_loan
    cmpl $LOAN_OF_STREAM, BOX(BOX_LOAN_KIND)
    je .Ltrip
.endm

/* Jumps to `target` if the quote at %rbp has version %rax, flags %r10d and the %r13d bytes of the path at %r12. */
.macro if_quoted target
    cmp QUOTE_VERSION(%rbp), %rax
    jne 9f
    cmp QUOTE_FLAGS(%rbp), %r10d
    jne 9f
    mov %r12, %rsi
    mov %r13d, %ecx
    lea QUOTE_PATH(%rbp), %rdi
    repe cmpsb
    je \target
9:
.endm

.Lanswers:
    cmpl $0, BOARD(BOARD_ANSWERS)
    je .Lsyscall
    on_call __NR_futex, .Lfutex
    on_call __NR_read, .Lread
    on_call __NR_recvfrom, .Lreceive
    on_call __NR_newfstatat, .Lstat_at
    on_call __NR_fstat, .Lfstat
    on_call __NR_lseek, .Ltell
    on_call __NR_ioctl, .Lioctl
    on_call __NR_close, .Lclose
    mov $0, %r10d
    on_call __NR_stat, .Lstat
    mov $AT_SYMLINK_NOFOLLOW, %r10d
    on_call __NR_lstat, .Lstat
    mov BOX(BOX_PID), %edx
    on_call __NR_getpid, .Lanswer
    mov BOX(BOX_TID), %edx
    on_call __NR_gettid, .Lanswer
    jmp .Lsyscall

.Lanswer_zero:
    xor %edx, %edx
.Lanswer:                           /* with %rdx */
    mov %rdx, SAVED(RAX)
    movl $COMMAND_JUMP, BOX(BOX_COMMAND)
    jmp .Lleave

/* ---- A loan ---- */

.Lreceive:
    mov %r10d, %ecx
    or %r8, %rcx
    jnz .Ltrip
    cmpl $LOAN_OF_STREAM, BOX(BOX_LOAN_KIND)
    jne .Ltrip
.Lread:
    mov BOARD(BOARD_SPINS), %ebp
2:  mov BOX(BOX_LOAN_KIND), %ebx
    cmp $LOAN_OF_FILE_SOON, %ebx
    jne 3f
    pause
    sub $1, %ebp
    ja 2b
3:  on_loan
    guests_own %rsi, %rdx
    test %rdx, %rdx
    jz .Ltrip
    cmp %rcx, %rdx
    jbe 1f
    cmp $LOAN_OF_FILE_END, %ebx
    jne .Ltrip
    mov %rcx, %rdx
1:  mov %rsi, %rdi
    mov %eax, %esi
    add BOX(BOX_SELF), %rsi
    add $SLOT_LOAN, %rsi
    mov %rdx, %rcx
    rep movsb
    movabs $(1 << LOAN_CALLS_BIT), %rcx
    add %rdx, %rcx
.Luse_loan:                         /* adds %rcx to its state, unless the sentry has ended it meanwhile */
    add %rax, %rcx
    lock cmpxchg %rcx, BOX(BOX_LOAN)
    jne .Ltrip
    jmp .Lanswer

.Lclose:
    file_on_loan
    movabs $(1 << LOAN_CLOSED_BIT), %rcx
    xor %edx, %edx
    jmp .Luse_loan

.Ltell:
    file_on_loan
    xor $SEEK_CUR, %edx
    or %rsi, %rdx
    jnz .Ltrip
    mov %eax, %edx
    add BOX(BOX_LOAN_POSITION), %rdx
    jmp .Lanswer

.Lioctl:
    file_on_loan
    mov $-ENOTTY, %rdx
    cmp $TCGETS, %esi
    je .Lanswer
    cmp $TCGETS2, %esi
    je .Lanswer
    jmp .Ltrip

.Lfstat_at:
    cmpb $0, (%rsi)
    jne .Ltrip
    mov %rdx, %rsi
.Lfstat:
    file_on_loan
    test %rax, %rax                 /* a read may have moved the time of access */
    jnz .Ltrip
    mov %rsi, %rdi
    mov BOX(BOX_SELF), %rsi
    add $BOX_LOAN_STATUS, %rsi
.Lgive_status:                      /* from %rsi to %rdi */
    guests_own %rdi, $STATUS_BYTES
    mov $STATUS_BYTES, %ecx
    rep movsb
    jmp .Lanswer_zero

/* ---- A quote ---- */

.Lstat:
    mov %rsi, %rdx
    mov %rdi, %rsi
.Lstat_at:
    cmp $AT_EMPTY_PATH, %r10d
    je .Lfstat_at
    cmpb $'/', (%rsi)
    jne .Ltrip
    mov %r10d, %eax
    xor %ecx, %ecx
1:  cmp $QUOTE_PATH_BYTES, %ecx
    jae .Ltrip
    movzbl (%rsi, %rcx), %ebx
    inc %ecx
    add %ebx, %eax
    imul $QUOTE_MIXER, %eax, %eax
    test %ebx, %ebx
    jnz 1b
    shr $(32 - QUOTE_INDEX_BITS), %eax
    imul $QUOTE_BYTES, %eax, %ebp
    add BOX(BOX_SELF), %rbp
    add $SLOT_QUOTES, %rbp
    mov BOARD(BOARD_TREE_VERSION), %rax
    mov %rsi, %r12
    mov %ecx, %r13d
    if_quoted 2f
    add $QUOTE_TABLE, %rbp
    if_quoted 2f
    jmp .Ltrip
2:  mov %rdx, %rdi
    lea QUOTE_STATUS(%rbp), %rsi
    movslq QUOTE_RESULT(%rbp), %rdx
    test %rdx, %rdx
    jz .Lgive_status
    jmp .Lanswer

/* ---- A private futex that wakes nobody, or whose word has changed ---- */

.Lfutex:
    test $3, %dil
    jnz .Ltrip
    cmp $(FUTEX_WAKE | FUTEX_PRIVATE), %esi
    je .Lfutex_wake
    cmp $(FUTEX_WAIT | FUTEX_PRIVATE), %esi
    je 1f
    and $~FUTEX_REALTIME, %esi
    cmp $(FUTEX_WAIT_BITSET | FUTEX_PRIVATE), %esi
    jne .Ltrip
    test %r9d, %r9d
    jz .Ltrip
1:  test %r10, %r10
    jz 2f
    cmpq $0, (%r10)
    jl .Ltrip
    cmpq $1000000000, 8(%r10)
    jae .Ltrip
2:  mov %edx, %ebx
    cmp (%rdi), %ebx
    jne .Lchanged

/* Threads that hand work to each other wait briefly. So the call is put off for a moment, in which the core is
 * anyone's. Each time that this fails, or others keep the core for long, twice as many waits go without. */
    subl $1, BOX(BOX_SIT_OUT)
    jae .Ltrip
    rdtsc
    mov %eax, %r12d
3:  mov $__NR_sched_yield, %eax
    movabs $STUB_MARK, %rsi
    syscall
    rdtsc
    sub %r12d, %eax
    cmp $LINGER_CYCLES, %eax
    jae 4f
    cmp (%rdi), %ebx
    je 3b
    shrl BOX(BOX_MISSES)
    movl $0, BOX(BOX_SIT_OUT)
    jmp .Lchanged
4:  mov BOX(BOX_MISSES), %eax
    mov %eax, BOX(BOX_SIT_OUT)
    lea 1(%rax, %rax), %eax
    and $MOST_MISSES, %eax
    mov %eax, BOX(BOX_MISSES)
    cmp (%rdi), %ebx
    je .Ltrip
.Lchanged:
    mov $-EAGAIN, %rdx
    jmp .Lanswer

.Lfutex_wake:
    guests_own %rdi, $4
    and $((SLEEPER_BUCKETS - 1) * 4), %edi
    lea BOARD(BOARD_SLEEPERS), %rax
    lock orl $0, -8(%rsp)           /* the guest's store to the word comes before this look */
    cmpl $0, (%rax, %rdi)
    je .Lanswer_zero
