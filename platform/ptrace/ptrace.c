/* The ptrace back end. A guest thread stops in the host kernel at each syscall, which is never run. It also
 * carries the trap back end's filter, which catches the vsyscall page. */
#include "base/scope.h"
#include "platform/host/lifetime.h"
#include "platform/host/threads.h"

#include <elf.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define SYSCALL_STOP (SIGTRAP | 0x80)

enum { USER_CODE_SEGMENT = 0x33, USER_DATA_SEGMENT = 0x2b };
enum { TRAP_DIVIDE = 0, TRAP_BREAKPOINT = 3, TRAP_OPCODE = 6, TRAP_PROTECTION = 13, TRAP_PAGE = 14 };
enum { PAGE_FAULT_PRESENT = 1, PAGE_FAULT_USER = 4 };

#define EACH_REGISTER(apply)                                                                         \
    apply(r8) apply(r9) apply(r10) apply(r11) apply(r12) apply(r13) apply(r14) apply(r15) apply(rdi) \
        apply(rsi) apply(rbp) apply(rbx) apply(rdx) apply(rax) apply(rcx) apply(rsp) apply(rip)      \
            apply(fs_base)
#define COPY_REGISTER(name) .name = from->name,

static struct registers from_host(const struct user_regs_struct *from)
{
    return (struct registers){EACH_REGISTER(COPY_REGISTER).flags = from->eflags};
}

static struct user_regs_struct to_host(const struct registers *from)
{
    return (struct user_regs_struct){EACH_REGISTER(COPY_REGISTER).eflags = from->flags, .orig_rax = -1ULL,
                                     .cs = USER_CODE_SEGMENT, .ss = USER_DATA_SEGMENT};
}

static void prepare(struct context *context)
{
}

static int start(struct context *context)
{
    while (context_running(context))
        threads_wait_watchfully(context->space->platform);
    return context_alive(context) ? 0 : -EAGAIN;
}

/* ptrace does not pass on what the processor said, so this is worked out from the siginfo. */
static struct fault_details details_of(const siginfo_t *info)
{
    if (info->si_signo == SIGFPE)
        return (struct fault_details){.trap_number = TRAP_DIVIDE};
    if (info->si_signo == SIGTRAP)
        return (struct fault_details){.trap_number = TRAP_BREAKPOINT};
    if (info->si_signo == SIGILL)
        return (struct fault_details){.trap_number = TRAP_OPCODE};
    if (info->si_code == SI_KERNEL)
        return (struct fault_details){.trap_number = TRAP_PROTECTION};
    bool present = info->si_signo == SIGSEGV && info->si_code == SEGV_ACCERR;
    return (struct fault_details){PAGE_FAULT_USER | (present ? PAGE_FAULT_PRESENT : 0), TRAP_PAGE,
                                  (uint64_t)info->si_addr};
}

static struct event syscall_event(uint32_t architecture, int number)
{
    return (struct event){.kind = architecture == AUDIT_ARCH_X86_64 ? EVENT_SYSCALL : EVENT_FOREIGN_SYSCALL,
                          .number = number};
}

static struct event event_of(int id, int status)
{
    if (WSTOPSIG(status) == SYSCALL_STOP) {
        struct __ptrace_syscall_info call = {0};
        ptrace(PTRACE_GET_SYSCALL_INFO, id, sizeof call, &call);
        return syscall_event(call.arch, (int)call.entry.nr);
    }
    siginfo_t info;
    if (status >> 16 || ptrace(PTRACE_GETSIGINFO, id, 0, &info) || info.si_code <= 0)
        return (struct event){.kind = EVENT_INTERRUPT};
    if (info.si_signo == SIGSYS)
        return syscall_event(info.si_arch, info.si_syscall);
    return (struct event){.kind = EVENT_FAULT,
                          .signal = info.si_signo,
                          .code = info.si_code,
                          .address = (guest_addr)info.si_addr,
                          .details = details_of(&info)};
}

static void changed(struct thread *thread, int status)
{
    struct context *context = CONTAINER_OF(thread, struct context, thread);
    int id = thread_id(thread);
    struct user_regs_struct registers;
    if (!WIFSTOPPED(status)) {
        context_lost(context);
    } else if (context->ptrace.started) {
        /* If this fails the thread has been killed, and its death is the next report. */
        if (ptrace(PTRACE_GETREGS, id, 0, &registers))
            return;
        context->registers = from_host(&registers);
        struct event event = event_of(id, status);
        if (registers.rip == stub_address(context->space->platform, stub_patched_entry) + 1) {
            context->registers.rip = registers.rcx;
            event = syscall_event(AUDIT_ARCH_X86_64, (int)registers.rax);
        }
        context_stopped(context, event);
    } else if (status >> 16) {
        ptrace(PTRACE_CONT, id, 0, 0);
    } else if (WSTOPSIG(status) == SIGTRAP) {
        context->ptrace.started = true;
        context_mark_stopped(context);
    } else {
        space_signal(context->space, SIGKILL);
    }
}

static void run(struct context *context)
{
    struct user_regs_struct registers = to_host(&context->registers);
    int id = thread_id(&context->thread);
    context_mark_running(context);
    if (ptrace(PTRACE_SETREGS, id, 0, &registers) || ptrace(PTRACE_SYSEMU, id, 0, 0))
        space_signal(context->space, SIGKILL);
}

static void resume(struct context *context)
{
    context->ptrace.resume_wanted = context->space->held;
    if (!context->space->held)
        run(context);
}

static void interrupt(struct context *context)
{
    ptrace(PTRACE_INTERRUPT, thread_id(&context->thread), 0, 0);
}

static void hold(struct space *space)
{
    LIST_FOR_EACH(context, &space->contexts, struct context, link) {
        if (space->held && context_running(context))
            interrupt(context);
        else if (!space->held && context->ptrace.resume_wanted && context_alive(context))
            resume(context);
    }
}

/* The host takes the state only at its full size, which may exceed a signal frame's. */
static int transfer_vectors(const struct context *context, int request, struct iovec *state)
{
    long kind = context->space->platform->vectors.features ? NT_X86_XSTATE : NT_PRFPREG;
    return (int)host_result(ptrace(request, thread_id(&context->thread), kind, state));
}

static int save_vectors(struct context *context, void *state)
{
    char buffer[VECTORS_MAX_BYTES] = {0};
    TRY(transfer_vectors(context, PTRACE_GETREGSET, &(struct iovec){buffer, sizeof buffer}));
    memcpy(state, buffer, context->space->platform->vectors.size);
    return 0;
}

static int load_vectors(struct context *context, const void *state)
{
    char buffer[VECTORS_MAX_BYTES];
    struct iovec whole = {buffer, sizeof buffer};
    TRY(transfer_vectors(context, PTRACE_GETREGSET, &whole));
    TRY(vectors_import(&context->space->platform->vectors, buffer, state));
    return transfer_vectors(context, PTRACE_SETREGSET, &whole);
}

static int compare_exchange(struct context *context, guest_addr address, uint32_t *expected, uint32_t desired)
{
    struct platform *platform = context->space->platform;
    struct registers saved = context->registers;
    context->registers = registers_initial(stub_address(platform, stub_exchange), 0);
    context->registers.rdi = address;
    context->registers.rax = *expected;
    context->registers.rdx = desired;
    struct event event = {.kind = EVENT_INTERRUPT};
    while (event.kind == EVENT_INTERRUPT) {
        run(context);
        while (!context_take_event(context, &event))
            threads_wait(platform);
    }
    *expected = (uint32_t)context->registers.rax;
    context->registers = saved;
    return event.kind == EVENT_FAULT && event.signal == SIGTRAP ? 0 : -EFAULT;
}

static bool parked(struct context *context)
{
    return !context->ptrace.resume_wanted;
}

static void poll_contexts(struct platform *platform, bool idle)
{
    loop_wait(platform->options.loop, idle ? NEVER : 0);
}

const struct backend ptrace_backend = {
    .clone_flags = THREAD_CLONE_FLAGS | CLONE_PTRACE,
    .prepare = prepare,
    .start = start,
    .changed = changed,
    .resume = resume,
    .interrupt = interrupt,
    .save_vectors = save_vectors,
    .load_vectors = load_vectors,
    .compare_exchange = compare_exchange,
    .hold = hold,
    .parked = parked,
    .poll = poll_contexts,
};
