/* The sentry's own filter. Nothing here takes a path, makes a socket, runs a program, or names a process
 * that is not already the sentry's child or tracee, unless a PID namespace confines it. */
#include "platform/host_calls.h"
#include "sentry/filters/rules.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define CONFINED(call, why)                                              \
    {                                                                    \
        .number = SCMP_SYS(call), .reason = (why), .only_confined = true \
    }
#define FAIL(call, why)                                                            \
    {                                                                              \
        .number = SCMP_SYS(call), .reason = (why), .action = SCMP_ACT_ERRNO(EPERM) \
    }

// clang-format off
static const struct rule sentry[] = {
    ALLOW(ppoll, "The event loop"),
    ALLOW(ioctl, "Hear the doorbell", IS_INT(1, SECCOMP_IOCTL_NOTIF_RECV)),
    ALLOW(ioctl, "Answer the doorbell", IS_INT(1, SECCOMP_IOCTL_NOTIF_SEND)),
    ALLOW(ioctl, "Confirm that a thread is asleep", IS_INT(1, SECCOMP_IOCTL_NOTIF_ID_VALID)),
    ALLOW(ioctl, "Choose the core on which a thread wakes", IS_INT(1, NOTIFY_SET_FLAGS)),
    ALLOW(read, "Descriptors that it already holds"),
    ALLOW(write, "Descriptors that it already holds"),
    ALLOW(pread64, "File data, guest memory and usage"),
    ALLOW(pwrite64, "File data and guest memory"),
    ALLOW(lseek, "Find the holes in file data"),
    ALLOW(fstat, "Measure file data"),
    ALLOW(ftruncate, "Size file data"),
    ALLOW(fallocate, "Allocate and free file data", ONLY_BITS(1, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE)),
    ALLOW(memfd_create, "File data that guests map", ONLY_BITS(1, MFD_CLOEXEC)),
    ALLOW(close, "Descriptors that it already holds"),
    ALLOW(sendmsg, "Talk to the broker", ONLY_BITS(2, MSG_DONTWAIT | MSG_NOSIGNAL)),
    ALLOW(recvmsg, "Talk to the broker", ONLY_BITS(2, MSG_DONTWAIT | MSG_CMSG_CLOEXEC)),
    ALLOW(brk, "Its own heap"),
    ALLOW(mmap, "Its own memory, never executable", ONLY_BITS(2, PROT_READ | PROT_WRITE),
          ONLY_BITS(3, MAP_SHARED | MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK)),
    ALLOW(mprotect, "Its own memory, never executable", ONLY_BITS(2, PROT_READ | PROT_WRITE)),
    ALLOW(mremap, "Its own heap", ONLY_BITS(3, MREMAP_MAYMOVE)),
    ALLOW(munmap, "Its own memory"),
    ALLOW(madvise, "Its own heap", IS_INT(2, MADV_DONTNEED)),
    ALLOW(getrandom, "Random bytes"),
    ALLOW(clock_gettime, "Clocks that the vDSO cannot read, and its own CPU time", ONLY_BITS(0, 15)),
    {.number = SCMP_SYS(clock_gettime), .reason = "The exact CPU time of a guest process",
     .conditions = {MASKED(0, 7, PROCESS_CLOCK_BITS)}, .only_confined = true},
    ALLOW(clock_getres, "The same clocks", ONLY_BITS(0, 15)),
    ALLOW(sched_yield, "Give up its core"),
    ALLOW(sched_setaffinity, "Move itself off a guest's core", IS_INT(0, 0)),
    ALLOW(wait4, "Learn of its children's stops and deaths"),
    ALLOW(pidfd_send_signal, "Hold and kill guest processes", IS(2, 0), IS_INT(3, 0)),
    ALLOW(ptrace, "Drive threads that it already traces", IS(0, PTRACE_CONT)),
    ALLOW(ptrace, "Drive threads that it already traces", IS(0, PTRACE_SYSEMU)),
    ALLOW(ptrace, "Drive threads that it already traces", IS(0, PTRACE_INTERRUPT)),
    ALLOW(ptrace, "Drive threads that it already traces", IS(0, PTRACE_GETREGS)),
    ALLOW(ptrace, "Drive threads that it already traces", IS(0, PTRACE_SETREGS)),
    ALLOW(ptrace, "Drive threads that it already traces", IS(0, PTRACE_GETREGSET)),
    ALLOW(ptrace, "Drive threads that it already traces", IS(0, PTRACE_SETREGSET)),
    ALLOW(ptrace, "Drive threads that it already traces", IS(0, PTRACE_GETSIGINFO)),
    ALLOW(ptrace, "Drive threads that it already traces", IS(0, PTRACE_GET_SYSCALL_INFO)),
    CONFINED(process_vm_readv, "Large copies from a guest"),
    CONFINED(process_vm_writev, "Large copies to a guest"),
    {.number = SCMP_SYS(setpriority), .reason = "Lower the priority of a thread that wakes in a busy crowd",
     .conditions = {IS_INT(0, PRIO_PROCESS)}, .only_confined = true},
    ALLOW(restart_syscall, "Go on waiting after the host stopped it"),
    FAIL(rt_sigprocmask, "libunwind tries these while it reports a crash"),
    FAIL(pipe2, "libunwind tries these while it reports a crash"),
    FAIL(mincore, "libunwind tries these while it reports a crash"),
    FAIL(msync, "libunwind tries these while it reports a crash"),
    ALLOW(exit_group, "End"),
};
// clang-format on

/* The trap lets the sentry say which call it was before it dies. It cannot return from the handler. */
const struct filter sentry_rules = {"sentry", SCMP_ACT_TRAP, sentry, COUNT_OF(sentry)};
