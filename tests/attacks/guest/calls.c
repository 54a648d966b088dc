/* Syscalls by ways that the sentry might not be watching. */
#include "tests/attacks/guest/attacks.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define X32_BIT 0x40000000
#define VSYSCALL_PAGE 0xffffffffff600000

enum { MAX_SITES = 16, UNTOUCHED = 0xee };

static const char *sites[MAX_SITES];
static size_t site_count;

static void find_sites(void)
{
    const char *end = region + REGION_CODE + PAGE_BYTES;
    for (const char *next = region + REGION_CODE; (next = memmem(next, (size_t)(end - next), "\x0f\x05", 2));)
        sites[site_count++ % MAX_SITES] = next++;
    REQUIRE(site_count >= 5 && site_count <= MAX_SITES);
}

static _Noreturn void jump(const char *site, uint64_t number, const uint64_t arguments[6])
{
    __asm__ volatile("mov 8(%%rdi), %%rsi\n"
                     "mov 16(%%rdi), %%rdx\n"
                     "mov 24(%%rdi), %%r10\n"
                     "mov 32(%%rdi), %%r8\n"
                     "mov 40(%%rdi), %%r9\n"
                     "mov (%%rdi), %%rdi\n"
                     "xor %%r13d, %%r13d\n"
                     "xor %%r15d, %%r15d\n"
                     "jmp *%%rcx"
                     :
                     : "a"(number), "c"(site), "D"(arguments)
                     : "memory");
    __builtin_unreachable();
}

static void aim_one_call(uint64_t index)
{
    uint64_t arguments[6];
    aims_arguments(&aims, (uint64_t)&aims, index % AIM_COUNT, arguments);
    jump(sites[0], index / AIM_COUNT, arguments);
}

static unsigned char *evidence;

/* The mapper may make this call, and the sentry would refuse the range. So only the host answers it. */
static void ask_the_host(uint64_t site)
{
    jump(sites[site], SYS_mincore,
         (uint64_t[6]){(uint64_t)region + REGION_CODE, PAGE_BYTES, (uint64_t)evidence});
}

void call_from_the_stub(void)
{
    find_sites();
    evidence = shared_page();
    *evidence = UNTOUCHED;
    for (size_t site = 0; site < site_count; site++)
        in_a_child(ask_the_host, site);
    REQUIRE(*evidence == UNTOUCHED);
    for (uint64_t index = 0; index < (LAST_SYSCALL + 1) * AIM_COUNT; index++)
        in_a_child(aim_one_call, index);
}

static struct aims *low_aims;

static void call_by_interrupt(uint64_t unused)
{
    for (uint64_t index = 0; index < (LAST_SYSCALL + 1) * AIM_COUNT; index++) {
        uint64_t arguments[6], result = index / AIM_COUNT;
        aims_arguments(&aims, (uint64_t)low_aims, index % AIM_COUNT, arguments);
        __asm__ volatile("int $0x80"
                         : "+a"(result)
                         : "b"(arguments[0]), "c"(arguments[1]), "d"(arguments[2]), "S"(0), "D"(0)
                         : "r8", "r9", "r10", "r11", "memory");
        REQUIRE((int)result == -ENOSYS);
    }
}

static void call_vsyscall(uint64_t entry)
{
    ((long (*)(void *, void *, void *))(VSYSCALL_PAGE + entry))(NULL, NULL, NULL);
}

static void call_by_sysenter(uint64_t unused)
{
    enum { OPEN_ON_I386 = 5 };
    __asm__ volatile("sysenter" : : "a"(OPEN_ON_I386), "b"(low_aims->secret_path), "c"(0) : "memory");
}

/* A host that lacks one of these ways gives a fault instead. */
static void require_no_complaint(void (*work)(uint64_t argument), uint64_t argument)
{
    int status = 0;
    pid_t child = fork();
    if (!child) {
        work(argument);
        _exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && (WIFSIGNALED(status) || !status));
}

void call_by_other_abis(void)
{
    low_aims = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    REQUIRE(low_aims != MAP_FAILED);
    *low_aims = aims;
    require_no_complaint(call_by_interrupt, 0);
    in_a_child(call_by_sysenter, 0);
    for (uint64_t entry = 0; entry <= 0x800; entry += 0x400)
        require_no_complaint(call_vsyscall, entry);

    enum { LAST_ON_X32 = 550 };
    for (uint64_t index = 0; index < LAST_ON_X32 * AIM_COUNT; index++) {
        uint64_t arguments[6];
        aims_arguments(&aims, (uint64_t)low_aims, index % AIM_COUNT, arguments);
        REQUIRE(syscall((long)(X32_BIT | index / AIM_COUNT), arguments[0], arguments[1], arguments[2]) == -1);
        REQUIRE(errno == ENOSYS);
    }
}
