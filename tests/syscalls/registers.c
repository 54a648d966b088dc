/* A syscall changes rax, rcx and r11 and nothing else. Each site here is called often enough to be patched,
 * and every call is checked: before, during and after the patching. */
#include "tests/syscalls/support/children.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

enum { CALLS = 1000, ARITHMETIC_FLAGS = 0x8d5, DIRECTION_FLAG = 0x400 };
enum { RBX, RDX, RSI, RDI, RBP, R8, R9, R10, R12, R13, R14, R15, KEPT_COUNT };

/* The assembly below depends on these offsets. */
struct machine {
    uint8_t vectors[32][64];   /* 0 */
    uint8_t red_zone[128];     /* 2048 */
    uint64_t kept[KEPT_COUNT]; /* 2176 */
    uint64_t flags;            /* 2272 */
    uint32_t mxcsr;            /* 2280 */
    uint32_t vector_bytes;     /* 2284 */
    double x87;                /* 2288 */
    long rax;                  /* 2296 */
};

__attribute__((used)) static struct machine before, after;

/* A probe loads the machine from `before`, runs its lines, and stores the machine in `after`. */
__asm__(".macro load_vector kind, number\n"
        "  vmovups before+64*\\number(%rip), %\\kind\\number\n"
        ".endm\n"
        ".macro store_vector kind, number\n"
        "  vmovups %\\kind\\number, after+64*\\number(%rip)\n"
        ".endm\n"
        ".macro each_vector move\n"
        "  cmpl $32, before+2284(%rip)\n"
        "  jb 2f\n"
        "  je 1f\n"
        "  .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "    \\move zmm, \\n\n"
        "  .endr\n"
        "  jmp 2f\n"
        "1:.irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "    \\move ymm, \\n\n"
        "  .endr\n"
        "2:\n"
        ".endm\n"
        ".macro probe_begin\n"
        "  .irp name,rbx,rbp,r12,r13,r14,r15\n"
        "    push %\\name\n"
        "  .endr\n"
        "  .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "    movups before+64*\\n(%rip), %xmm\\n\n"
        "  .endr\n"
        "  each_vector load_vector\n"
        "  ldmxcsr before+2280(%rip)\n"
        "  fldl before+2288(%rip)\n"
        "  pushq before+2272(%rip)\n"
        "  popfq\n"
        "  .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "    mov before+2048+8*\\n(%rip), %rax\n"
        "    mov %rax, -128+8*\\n(%rsp)\n"
        "  .endr\n"
        "  .set .Lplace, 2176\n"
        "  .irp name,rbx,rdx,rsi,rdi,rbp,r8,r9,r10,r12,r13,r14,r15\n"
        "    mov before+.Lplace(%rip), %\\name\n"
        "    .set .Lplace, .Lplace+8\n"
        "  .endr\n"
        "  mov before+2296(%rip), %rax\n"
        ".endm\n"
        ".macro probe_end\n"
        "  mov %rax, after+2296(%rip)\n"
        "  .set .Lplace, 2176\n"
        "  .irp name,rbx,rdx,rsi,rdi,rbp,r8,r9,r10,r12,r13,r14,r15\n"
        "    mov %\\name, after+.Lplace(%rip)\n"
        "    .set .Lplace, .Lplace+8\n"
        "  .endr\n"
        "  .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "    mov -128+8*\\n(%rsp), %rax\n"
        "    mov %rax, after+2048+8*\\n(%rip)\n"
        "    movups %xmm\\n, after+64*\\n(%rip)\n"
        "  .endr\n"
        "  pushfq\n"
        "  popq after+2272(%rip)\n"
        "  cld\n"
        "  each_vector store_vector\n"
        "  stmxcsr after+2280(%rip)\n"
        "  fstpl after+2288(%rip)\n"
        "  .irp name,r15,r14,r13,r12,rbp,rbx\n"
        "    pop %\\name\n"
        "  .endr\n"
        "  ret\n"
        ".endm\n");

#define PROBE(name, lines)                                                                      \
    void name(void);                                                                            \
    __asm__(".pushsection .text\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n"      \
            "probe_begin\n" lines "\nprobe_end\n.cfi_endproc\n.size " #name ", . - " #name "\n" \
            ".popsection")

PROBE(bare_site, "syscall");
PROBE(getppid_site, "mov $110, %eax; syscall");
PROBE(getpid_site, "mov $39, %eax; syscall");
PROBE(write_site, "mov $1, %eax; syscall");
PROBE(compared_site, "syscall; cmp $-4096, %rax");

static uint64_t next_random(void)
{
    static uint64_t state = 1;
    return state = state * 6364136223846793005ULL + 1442695040888963407ULL;
}

static void scramble(long number)
{
    for (size_t i = 0; i < sizeof before; i++)
        ((uint8_t *)&before)[i] = next_random() >> 56;
    before.flags &= ARITHMETIC_FLAGS | DIRECTION_FLAG;
    before.mxcsr = 0x1f80 | (before.mxcsr & 0x603f); /* any rounding mode and sticky exceptions */
    before.vector_bytes = __builtin_cpu_supports("avx512f") ? 64 : __builtin_cpu_supports("avx") ? 32 : 16;
    before.x87 = (double)(next_random() >> 40);
    before.rax = number;
}

/* What the last probe changed that it should not have, or "". */
static const char *damage(uint64_t kept_flags)
{
    for (int i = 0; i < (before.vector_bytes == 64 ? 32 : 16); i++)
        if (memcmp(before.vectors[i], after.vectors[i], before.vector_bytes) != 0)
            return "a vector register";
    if (memcmp(before.red_zone, after.red_zone, sizeof before.red_zone) != 0)
        return "the red zone";
    if (memcmp(before.kept, after.kept, sizeof before.kept) != 0)
        return "a general register";
    if ((before.flags ^ after.flags) & kept_flags)
        return "the flags";
    return before.mxcsr != after.mxcsr ? "MXCSR" : before.x87 != after.x87 ? "the x87 stack" : "";
}

static void assert_site(void (*site)(void), long number, const long arguments[3], long result)
{
    uint64_t kept_flags = DIRECTION_FLAG | (site == compared_site ? 0 : ARITHMETIC_FLAGS);
    for (int call = 0; call < CALLS; call++) {
        scramble(number);
        if (arguments) {
            before.kept[RDI] = arguments[0];
            before.kept[RSI] = arguments[1];
            before.kept[RDX] = arguments[2];
        }
        site();
        const char *changed = damage(kept_flags);
        if (*changed || after.rax != result)
            ck_abort_msg("call %d gave %ld for %ld, and changed '%s'", call, after.rax, result, changed);
    }
}

TEST(a_site_with_a_constant_number_keeps_the_machine)
{
    assert_site(getppid_site, 0, NULL, getppid());
    assert_site(getpid_site, 0, NULL, getpid());
}

TEST(a_call_that_carries_a_buffer_keeps_the_machine)
{
    static char buffer[1000];
    int null = OK(open("/dev/null", O_WRONLY)), zero = OK(open("/dev/zero", O_RDONLY));
    assert_site(write_site, 0, (long[]){null, (long)buffer, sizeof buffer}, sizeof buffer);
    assert_site(compared_site, SYS_read, (long[]){zero, (long)buffer, sizeof buffer}, sizeof buffer);
}

TEST(a_bad_pointer_at_a_hot_site_gives_efault)
{
    int file = OK(open("file", O_WRONLY | O_CREAT, 0600));
    char *read_only = OK(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    assert_site(write_site, 0, (long[]){file, (long)UNMAPPED, 16}, -EFAULT);
    assert_site(write_site, 0, (long[]){file, 1L << 62, 16}, -EFAULT);
    assert_site(compared_site, SYS_access, (long[]){(long)UNMAPPED, 0, 0}, -EFAULT);
    assert_site(compared_site, SYS_fstat, (long[]){file, (long)read_only, 0}, -EFAULT);
}

TEST(one_site_serves_any_number)
{
    assert_site(bare_site, SYS_getppid, NULL, getppid());
    assert_site(bare_site, SYS_close, (long[]){-1, 0, 0}, -EBADF);
    assert_site(bare_site, 5000, NULL, -ENOSYS);
    assert_site(bare_site, -1, NULL, -ENOSYS);
}

static volatile sig_atomic_t handled;

static void disturb(int number)
{
    __asm__ volatile("pxor %%xmm0, %%xmm0; pxor %%xmm15, %%xmm15" ::: "xmm0", "xmm15");
    handled++;
}

TEST(a_handler_that_runs_at_the_end_of_a_call_keeps_the_machine)
{
    signal(SIGUSR1, disturb);
    assert_site(compared_site, SYS_kill, (long[]){getpid(), SIGUSR1, 0}, 0);
    ck_assert_int_eq(handled, CALLS);
}

TEST(handlers_that_run_at_any_moment_keep_the_machine)
{
    signal(SIGALRM, disturb);
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL));
    while (handled < 100)
        assert_site(getppid_site, 0, NULL, getppid());
    ck_assert_ptr_eq(signal(SIGALRM, SIG_IGN), disturb);
}

TEST(a_forked_child_starts_with_the_parents_machine)
{
    assert_site(compared_site, SYS_getppid, NULL, getppid());
    for (int i = 0; i < 10; i++) {
        scramble(SYS_fork);
        (i % 2 ? bare_site : compared_site)();
        if (after.rax == 0)
            _exit(*damage(DIRECTION_FLAG));
        ck_assert_str_eq(damage(DIRECTION_FLAG), "");
        ASSERT_EXITS(after.rax, 0);
    }
}
