/* Unusual code around a syscall instruction, and other ways into the kernel. Patching a hot site must not
 * change what any of it does. */
#include "tests/syscalls/support/children.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum { CALLS = 1000, ALL_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC };

#define SITE(name, lines) \
    long name(void);      \
    __asm__(".pushsection .text\n" #name ":\n.cfi_startproc\n" lines "\n.cfi_endproc\n.popsection")

/* 110 is getppid and 102 is getuid. */
SITE(entered_from_above, "mov $110, %eax; .Lcall: syscall; .Lafter: cmp $-4096, %rax; ret");
SITE(entered_at_the_call, "mov $102, %eax; jmp .Lcall");
SITE(entered_after_the_call, "mov $77, %eax; jmp .Lafter");

/* The five bytes before the call read as `mov $110, %eax`, but are the end of a longer instruction. */
SITE(after_a_lookalike, "mov $110, %eax; movabs $0x0000006eb8030201, %rdx; syscall; mov %rdx, %rax; ret");
SITE(after_a_prefixed_move, "xor %r8d, %r8d; mov $102, %eax; mov $110, %r8d; syscall; add %r8, %rax; ret");

static void assert_always(long (*site)(void), long expected)
{
    for (int call = 0; call < CALLS; call++) {
        long result = site();
        if (result != expected)
            ck_abort_msg("call %d gave %ld, not %ld", call, result, expected);
    }
}

TEST(jumps_into_the_middle_of_a_hot_site_still_work)
{
    assert_always(entered_from_above, getppid());
    assert_always(entered_at_the_call, getuid());
    assert_always(entered_after_the_call, 77);
    assert_always(entered_from_above, getppid());
}

TEST(bytes_that_only_look_like_a_move_are_left_alone)
{
    assert_always(after_a_lookalike, 0x0000006eb8030201);
    assert_always(after_a_prefixed_move, getuid() + 110);
}

static const unsigned char generated[] = {0xb8, SYS_getppid, 0, 0, 0, 0x0f, 0x05, 0xc3};

TEST(generated_code_can_be_rewritten_after_it_ran_hot)
{
    unsigned char *page = OK(mmap(NULL, 4096, ALL_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    memcpy(page, generated, sizeof generated);
    assert_always((long (*)(void))page, getppid());
    page[1] = SYS_getuid;
    assert_always((long (*)(void))page, getuid());
}

TEST(running_code_from_a_file_leaves_the_file_alone)
{
    unsigned char bytes[sizeof generated];
    int fd = OK(memfd_create("code", 0));
    OK(write(fd, generated, sizeof generated));
    assert_always(OK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0)), getppid());
    assert_always(OK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0)), getppid());
    OK(pread(fd, bytes, sizeof bytes, 0));
    ck_assert_mem_eq(bytes, generated, sizeof bytes);
}

TEST(a_site_at_the_very_edge_of_a_mapping_works)
{
    char *pages = OK(mmap(NULL, 3 * 4096L, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    char *first = pages + 4096, *last = first + 4096 - sizeof generated;
    OK(mprotect(first, 4096, PROT_READ | PROT_WRITE));
    memcpy(first, generated, sizeof generated);
    memcpy(last, generated, sizeof generated);
    OK(mprotect(first, 4096, PROT_READ | PROT_EXEC));
    assert_always((long (*)(void))first, getppid());
    assert_always((long (*)(void))last, getppid());
}

/* Kernels differ: one without the 32-bit entry faults, and one with it serves the call or refuses it. */
TEST(int_0x80_is_never_taken_for_a_64_bit_call)
{
    pid_t child = child_fork();
    if (!child) {
        long result = 20; /* getpid there, writev here */
        __asm__ volatile("int $0x80" : "+a"(result) : "D"(-1) : "r8", "r9", "r10", "r11", "memory");
        _exit((int)result == getpid() || (int)result == -ENOSYS ? 0 : 1);
    }
    int status = child_status(child) & ~WCOREFLAG;
    ck_assert_msg(status == 0 || status == SIGSEGV, "status %#x", status);
}

TEST(an_x32_number_is_served_as_such_or_refused)
{
    long result = syscall(0x40000000 | SYS_getpid);
    ck_assert(result == getpid() || (result == -1 && errno == ENOSYS));
}
