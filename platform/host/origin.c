#include "platform/host/origin.h"

#include "base/scope.h"
#include "platform/host/lifetime.h"
#include "platform/host/mapper.h"
#include "platform/host/threads.h"
#include "platform/vdso.h"

#include <asm/prctl.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define HAS_RESTORER 0x04000000

/* Shared by the sentry and the origin while it is being set up. */
struct handshake {
    _Atomic uint32_t traced;
    int id, error, listener;
    const char *problem;
    guest_addr host_vdso; /* where it lies now */
};

/* ---- In the origin ---- */

static _Noreturn void fail(struct handshake *handshake, const char *problem)
{
    handshake->error = -errno;
    handshake->problem = problem;
    _exit(1);
}

static int map_region(const struct platform *platform)
{
    char *region = (char *)platform->region;
    const int fixed = MAP_FIXED_NOREPLACE;
    if (mmap(region, REGION_HOST_VDSO, PROT_READ | PROT_WRITE, fixed | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
        region)
        return -1;
    memcpy(region + REGION_CODE, stub_start, (size_t)(stub_end - stub_start));
    char *control = region + REGION_CONTROL;
    if (mmap(control, platform->control_bytes, PROT_READ, fixed | MAP_SHARED, platform->shared_fd, 0) !=
        control)
        return -1;
    return mprotect(region, REGION_HOST_VDSO, PROT_READ | PROT_EXEC);
}

/* A snapshot from the trap platform has patched call sites. */
static int break_at_patched_entry(const struct platform *platform)
{
    unsigned char *entry = (unsigned char *)stub_address(platform, stub_patched_entry);
    TRY(mprotect(entry, PAGE_BYTES, PROT_READ | PROT_WRITE));
    *entry = 0xcc;
    return mprotect(entry, PAGE_BYTES, PROT_READ | PROT_EXEC);
}

/* Where it lies would tell a guest where the sentry's own code does. A host may seal it in place. */
static guest_addr move_host_vdso(const struct host_vdso *vdso, guest_addr to)
{
    uintptr_t from = vdso->parts[0].start;
    for (size_t i = 0; i < vdso->count; i++) {
        size_t size = vdso->parts[i].end - vdso->parts[i].start;
        void *place = (void *)(to + vdso->parts[i].start - from);
        if (mremap((void *)vdso->parts[i].start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place) != place)
            return i == 0 ? from : 0;
    }
    return vdso->count ? to : 0;
}

static int set_signals(const struct platform *platform)
{
    /* A ptrace stop needs SIGTRAP, and blocking it would make int3 reset its handler. */
    uint64_t blocked = ~(1ULL << (SIGTRAP - 1));
    struct {
        uint64_t handler, flags, restorer, blocked;
    } action = {stub_address(platform, stub_signal_entry),
                SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART | HAS_RESTORER,
                stub_address(platform, stub_sigreturn), 1ULL << (KICK_SIGNAL - 1)};
    static const int caught[] = {SIGSYS, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, KICK_SIGNAL};
    TRY(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked));
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        TRY(syscall(SYS_rt_sigaction, caught[i], &action, NULL, sizeof blocked));
    return sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

/* The kernel writes to the registered area, which is about to be unmapped. */
static int leave_rseq(void)
{
    enum { ORIGINAL_SIZE = 32 };
    char *area = (char *)__builtin_thread_pointer() + __rseq_offset;
    return __rseq_size
               ? (int)syscall(SYS_rseq, area, MAX(__rseq_size, ORIGINAL_SIZE), RSEQ_FLAG_UNREGISTER, RSEQ_SIG)
               : 0;
}

static _Noreturn void become_origin(const struct platform *platform, const struct host_vdso *vdso,
                                    struct handshake *handshake)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "glovebox-guest");
    /* Huge pages fill faster than memory can be sampled. */
    if (prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) || map_region(platform) || set_signals(platform) ||
        leave_rseq())
        fail(handshake, "cannot set up the stub");
    handshake->host_vdso = move_host_vdso(vdso, platform->region + REGION_HOST_VDSO);
    while (!handshake->traced)
        syscall(SYS_futex, &handshake->traced, FUTEX_WAIT, 0, NULL);

    const struct sock_fprog *filter = platform->options.mapper_filter;
    handshake->listener = -1;
    if (platform->options.kind == PLATFORM_TRAP)
        handshake->listener =
            (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, filter);
    if (handshake->listener < 0 && syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, filter))
        fail(handshake, "this host does not allow seccomp filters");
    if (handshake->listener < 0 && break_at_patched_entry(platform))
        fail(handshake, "cannot set up the stub");

    /* No pointer into the sentry stays in a register that a guest thread could inherit. */
    __asm__ volatile("mov %0, %%r15\n"
                     "xor %%r14d, %%r14d\n"
                     "xor %%esp, %%esp\n"
                     "int3\n"
                     "jmp *%1"
                     :
                     : "d"(control_address(platform, platform->origin->orders)),
                       "a"(stub_address(platform, stub_mapper))
                     : "memory");
    __builtin_unreachable();
}

/* ---- In the sentry ---- */

static void order_emptying(struct platform *platform, const struct host_vdso *vdso, guest_addr host_vdso)
{
    struct space *origin = platform->origin;
    guest_addr above = platform->region + REGION_SLOTS;
    mapper_order(origin, ORDER(SYS_munmap, 0, platform->region));
    if (host_vdso > above) {
        mapper_order(origin, ORDER(SYS_munmap, above, host_vdso - above));
        above = vdso->parts[vdso->count - 1].end;
    }
    mapper_order(origin, ORDER(SYS_munmap, above, USER_ADDRESS_END - above));
    mapper_order(origin, ORDER(SYS_arch_prctl, ARCH_SET_FS, 0, STUB_MARK));
}

static int trace(int id, struct handshake *handshake, const char **problem)
{
    if (ptrace(PTRACE_SEIZE, id, 0, PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD)) {
        int error = -errno;
        *problem = "this host does not allow ptrace (see kernel.yama.ptrace_scope, or the container's "
                   "seccomp profile)";
        kill(id, SIGKILL);
        waitpid(id, NULL, 0);
        return error;
    }
    handshake->traced = 1;
    syscall(SYS_futex, &handshake->traced, FUTEX_WAKE, 1);
    return 0;
}

static int await_stop(int id, const struct handshake *handshake, const char **problem)
{
    int status = 0;
    if (waitpid(id, &status, 0) == id && WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP)
        return 0;
    if (handshake->problem)
        *problem = handshake->problem;
    return handshake->error ? handshake->error : -ECHILD;
}

int origin_start(struct platform *platform, const char **problem)
{
    *problem = "cannot start a guest process";
    TRY(space_allocate(platform, &platform->origin));
    struct handshake *handshake =
        mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (handshake == MAP_FAILED)
        return -errno;

    int id = (int)TRY(host_result(syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0)));
    if (id == 0)
        become_origin(platform, &platform->options.host.vdso, handshake);
    platform->handshake = handshake;
    handshake->id = id;
    return trace(id, handshake, problem);
}

int origin_await(struct platform *platform, const char **problem)
{
    *problem = "cannot start a guest process";
    struct handshake *handshake = TAKE(platform->handshake);
    const struct host_vdso *vdso = &platform->options.host.vdso;
    int id = handshake->id;
    TRY(await_stop(id, handshake, problem));

    platform->board->listener = handshake->listener >= 0;
    if (platform->board->listener)
        threads_listen(platform, handshake->listener);
    order_emptying(platform, vdso, handshake->host_vdso);
    mapper_post(platform->origin);
    mapper_attach(platform->origin, id);
    TRY(host_result(ptrace(PTRACE_CONT, id, 0, 0)));

    platform->vdso_fd = TRY(vdso_create(vdso, handshake->host_vdso, &platform->vdso_size));
    munmap(handshake, PAGE_BYTES);
    return (int)TRY(mapper_wait(platform->origin));
}
