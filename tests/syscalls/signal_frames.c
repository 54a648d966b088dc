/* Handlers: their frames, stacks and registers, and the faults that start them. */
#include "tests/syscalls/support/signalling.h"

#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <xmmintrin.h>

#define AUTODISARM ((int)0x80000000U)

enum { DIRECTION_FLAG = 0x400, CARRY_FLAG = 1, INITIAL_MXCSR = 0x1f80, ROUND_UP_MXCSR = 0x5f80 };

static sigjmp_buf escape;
static mcontext_t seen;
static char alternate[1 << 16];

static void record_and_escape(int number, siginfo_t *info, void *context)
{
    caught.info = *info;
    seen = ((ucontext_t *)context)->uc_mcontext;
    siglongjmp(escape, 1);
}

#define ASSERT_FAULT(statement, number, code)           \
    do {                                                \
        handle(number, record_and_escape, SA_ONSTACK);  \
        if (!sigsetjmp(escape, 1)) {                    \
            statement;                                  \
            ck_abort_msg("no fault");                   \
        }                                               \
        ck_assert_int_eq(caught.info.si_signo, number); \
        ck_assert_int_eq(caught.info.si_code, code);    \
    } while (0)

static void store_to(void *address)
{
    __asm__ volatile("movb $1, (%0)" : : "r"(address) : "memory");
}

static void use_alternate_stack(int flags)
{
    OK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate, .ss_flags = flags}, NULL));
}

TEST(memory_faults_give_their_address_and_cause)
{
    ASSERT_FAULT(store_to(UNMAPPED), SIGSEGV, SEGV_MAPERR);
    ck_assert_ptr_eq(caught.info.si_addr, UNMAPPED);
    ck_assert_int_eq(seen.gregs[REG_TRAPNO], 14);
    ck_assert_int_eq(seen.gregs[REG_CR2], 8);

    char *page = OK(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_FAULT(store_to(page + 5), SIGSEGV, SEGV_ACCERR);
    ck_assert_ptr_eq(caught.info.si_addr, page + 5);

    page = OK(mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, OK(memfd_create("empty", 0)), 0));
    ASSERT_FAULT(store_to(page), SIGBUS, BUS_ADRERR);
}

TEST(bad_instructions_give_their_signals)
{
    ASSERT_FAULT(__asm__ volatile("ud2"), SIGILL, ILL_ILLOPN);
    ck_assert_int_eq((greg_t)caught.info.si_addr, seen.gregs[REG_RIP]);
    ASSERT_FAULT(__asm__ volatile("int3"), SIGTRAP, SI_KERNEL);
    ASSERT_FAULT(__asm__ volatile("hlt"), SIGSEGV, SI_KERNEL);
    ASSERT_FAULT(__asm__ volatile("xor %%eax, %%eax; div %%eax" : : : "rax", "rdx"), SIGFPE, FPE_INTDIV);
}

static void fault_while_blocked(void)
{
    handle(SIGSEGV, record, 0);
    block(SIGSEGV);
    store_to(UNMAPPED);
}

static void fault_while_ignored(void)
{
    signal(SIGILL, SIG_IGN);
    __builtin_trap();
}

TEST(a_fault_that_is_blocked_or_ignored_kills)
{
    assert_dies_of(fault_while_blocked, SIGSEGV);
    assert_dies_of(fault_while_ignored, SIGILL);
}

static void skip_instruction(int number, siginfo_t *info, void *context)
{
    ucontext_t *saved = context;
    saved->uc_mcontext.gregs[REG_RIP] += 2;
    saved->uc_mcontext.gregs[REG_RAX] = -512; /* looks like the kernel's own code for a restart */
    saved->uc_mcontext.fpregs->mxcsr = ROUND_UP_MXCSR;
    sigaddset(&saved->uc_sigmask, SIGUSR2);
}

TEST(a_handler_can_edit_what_it_returns_to)
{
    handle(SIGILL, skip_instruction, 0);
    long result = 0;
    __asm__ volatile("ud2" : "+a"(result));
    ck_assert_int_eq(result, -512);
    ck_assert_uint_eq(_mm_getcsr(), ROUND_UP_MXCSR);
    ck_assert(is_blocked(SIGUSR2));
}

static volatile uint64_t entry_flags, entry_mxcsr, entry_frame;

static void clobber_registers(int number, siginfo_t *info, void *context)
{
    entry_flags = __builtin_ia32_readeflags_u64();
    entry_mxcsr = _mm_getcsr();
    entry_frame = (uintptr_t)context;
    if (__builtin_cpu_supports("avx"))
        __asm__ volatile("vzeroall");
    __asm__ volatile("pxor %%xmm7, %%xmm7; xor %%r11d, %%r11d" : : : "xmm7", "r11");
    stop_ticking();
    caught.count++;
}

/* Spins, with no syscall, until a handler has run. The ends of the red zone hold `marker` meanwhile. */
static uint64_t spin_with_live_state(uint64_t marker, uint64_t kept[4])
{
    uint64_t flags;
    __asm__ volatile("sub $128, %%rsp; mov %[marker], -8(%%rsp); mov %[marker], -128(%%rsp);"
                     "mov %[marker], %%r11; movq %[marker], %%xmm7; std; stc;"
                     "1: mov (%[count]), %%ecx; jrcxz 1b;"
                     "mov -8(%%rsp), %%rcx; mov %%rcx, (%[kept]); mov -128(%%rsp), %%rcx;"
                     "mov %%rcx, 8(%[kept]); mov %%r11, 16(%[kept]); movq %%xmm7, 24(%[kept]);"
                     "pushf; pop %[flags]; cld; add $128, %%rsp"
                     : [flags] "=&r"(flags)
                     : [marker] "r"(marker), [kept] "r"(kept), [count] "r"(&caught.count)
                     : "rcx", "r11", "xmm7", "memory");
    return flags;
}

TEST(interrupted_code_keeps_its_state_and_the_handler_starts_clean)
{
    _mm_setcsr(ROUND_UP_MXCSR);
    start_ticking(clobber_registers, 0);
    uint64_t kept[4] = {0};
    uint64_t flags = spin_with_live_state(0x1122334455667788, kept);
    for (int i = 0; i < 4; i++)
        ck_assert_uint_eq(kept[i], 0x1122334455667788);
    ck_assert_uint_eq(flags & (DIRECTION_FLAG | CARRY_FLAG), DIRECTION_FLAG | CARRY_FLAG);
    ck_assert_uint_eq(_mm_getcsr(), ROUND_UP_MXCSR);
    ck_assert_uint_eq(entry_flags & DIRECTION_FLAG, 0);
    ck_assert_uint_eq(entry_mxcsr, INITIAL_MXCSR);
    ck_assert_uint_eq(entry_frame % 16, 0);
}

#define KILL_BETWEEN(load, store, in, out)                                                  \
    __asm__ volatile(load "; mov %[call], %%eax; syscall; " store                           \
                     :                                                                      \
                     : [call] "i"(SYS_kill), "D"(getpid()), "S"(SIGUSR1), "b"(in), "d"(out) \
                     : "rax", "rcx", "r11", "xmm7", "memory")

TEST(vector_registers_survive_a_handler_at_a_hot_syscall)
{
    handle(SIGUSR1, clobber_registers, 0);
    bool wide = __builtin_cpu_supports("avx");
    for (int round = 1; round <= 300; round++) {
        char before[32];
        char after[32] = {0};
        memset(before, round, sizeof before);
        if (wide)
            KILL_BETWEEN("vmovdqu (%%rbx), %%ymm7", "vmovdqu %%ymm7, (%%rdx)", before, after);
        else
            KILL_BETWEEN("movdqu (%%rbx), %%xmm7", "movdqu %%xmm7, (%%rdx)", before, after);
        ck_assert_mem_eq(before, after, wide ? 32 : 16);
        ck_assert_int_eq(caught.count, round);
    }
}

static stack_t stack_in_handler;
static volatile int change_error;
static volatile bool ran_on_alternate;

static void look_at_stack(int number, siginfo_t *info, void *context)
{
    ran_on_alternate = (uintptr_t)context - (uintptr_t)alternate < sizeof alternate;
    sigaltstack(NULL, &stack_in_handler);
    change_error = sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) ? errno : 0;
}

TEST(an_alternate_stack_cannot_change_while_in_use)
{
    FAILS(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = 100}, NULL), ENOMEM);
    FAILS(sigaltstack(&(stack_t){.ss_flags = 4}, NULL), EINVAL);
    use_alternate_stack(0);
    handle(SIGUSR1, look_at_stack, 0);
    raise(SIGUSR1);
    ck_assert(!ran_on_alternate);
    handle(SIGUSR1, look_at_stack, SA_ONSTACK);
    raise(SIGUSR1);
    ck_assert(ran_on_alternate);
    ck_assert_int_eq(stack_in_handler.ss_flags, SS_ONSTACK);
    ck_assert_int_eq(change_error, EPERM);
}

TEST(a_stack_that_disarms_itself_comes_back_after_the_handler)
{
    use_alternate_stack(AUTODISARM);
    handle(SIGUSR1, look_at_stack, SA_ONSTACK);
    raise(SIGUSR1);
    ck_assert(ran_on_alternate);
    ck_assert_int_eq(stack_in_handler.ss_flags, SS_DISABLE);
    stack_t after;
    OK(sigaltstack(NULL, &after));
    ck_assert_int_eq(after.ss_flags, AUTODISARM);
    ck_assert_ptr_eq(after.ss_sp, alternate);
}

static void lose_the_stack(void)
{
    __asm__ volatile("mov $4096, %esp; push %rax");
}

static void lose_the_only_stack(void)
{
    handle(SIGSEGV, record, 0);
    lose_the_stack();
}

static void overflow_alternate_stack(void)
{
    use_alternate_stack(0);
    for (int i = 0; i < 100; i++) {
        block(SIGRTMIN);
        if (raise(SIGRTMIN))
            _exit(1);
    }
    handle(SIGRTMIN, record, SA_ONSTACK | SA_NODEFER);
    unblock(SIGRTMIN);
}

TEST(a_fault_with_no_stack_needs_the_alternate_one)
{
    assert_dies_of(lose_the_only_stack, SIGSEGV);
    assert_dies_of(overflow_alternate_stack, SIGSEGV);
    use_alternate_stack(0);
    ASSERT_FAULT(lose_the_stack(), SIGSEGV, SEGV_MAPERR);
}

static enum {
    BAD_VECTOR_ADDRESS,
    BAD_MXCSR,
    BAD_XSAVE_HEADER,
    BAD_CODE_SEGMENT,
    BAD_RETURN,
    FORGERIES
} forgery;

static void forge_frame(int number, siginfo_t *info, void *context)
{
    mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
    if (forgery == BAD_VECTOR_ADDRESS)
        saved->fpregs = UNMAPPED;
    else if (forgery == BAD_MXCSR)
        saved->fpregs->mxcsr = UINT32_MAX;
    else if (forgery == BAD_XSAVE_HEADER)
        memset((char *)saved->fpregs + 512, 0xff, 64);
    else if (forgery == BAD_CODE_SEGMENT)
        saved->gregs[REG_CSGSFS] = 0;
    else
        saved->gregs[REG_RIP] = INT64_MIN;
}

static void return_through_forged_frame(void)
{
    _mm_setcsr(ROUND_UP_MXCSR); /* so that the frame has vector state to restore */
    handle(SIGUSR1, forge_frame, 0);
    raise(SIGUSR1);
}

static void return_with_no_frame(void)
{
    __asm__ volatile("mov $4096, %%esp; syscall" : : "a"(SYS_rt_sigreturn));
}

TEST(a_forged_frame_gives_sigsegv)
{
    for (forgery = 0; forgery < FORGERIES; forgery++)
        assert_dies_of(return_through_forged_frame, SIGSEGV);
    assert_dies_of(return_with_no_frame, SIGSEGV);
}
