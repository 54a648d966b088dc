/* The filters of a guest process. A guest thread has both, and the stricter answer wins. */
#include "base/channel.h"
#include "platform/host_calls.h"
#include "sentry/filters/rules.h"

#include <asm/prctl.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

// clang-format off
static const struct rule guest[] = {
    ALLOW(getppid, "The doorbell. The mapper's filter sends it to the sentry, so it never runs", IS(1, STUB_MARK)),
    ALLOW(rt_sigreturn, "Leave the stub", IS(1, STUB_MARK)),
    ALLOW(sched_yield, "Offer the core to others during a brief wait", IS(1, STUB_MARK)),
    ALLOW(arch_prctl, "Set the FS base on a CPU without wrfsbase", IS(0, ARCH_SET_FS), IS(2, STUB_MARK)),
};

static const struct rule mapper[] = {
    {.number = SCMP_SYS(getppid), .reason = "The doorbell", .conditions = {IS(1, STUB_MARK)}, .action = SCMP_ACT_NOTIFY},
    ALLOW(rt_sigreturn, "For guest threads, which inherit this filter", IS(1, STUB_MARK)),
    ALLOW(sched_yield, "For guest threads, which inherit this filter", IS(1, STUB_MARK)),
    ALLOW(arch_prctl, "For guest threads, which inherit this filter", IS(0, ARCH_SET_FS), IS(2, STUB_MARK)),
    ALLOW(arch_prctl, "Point a new thread at its mailbox", IS(0, ARCH_SET_GS)),
    ALLOW(seccomp, "Put a new thread under the guest filter", IS(0, SECCOMP_SET_MODE_FILTER), IS(1, 0)),
    ALLOW(setpriority, "Lower the priority of a thread that joins a busy crowd", IS(0, PRIO_PROCESS), IS(1, 0)),
    ALLOW(mmap, "Map guest memory", ONLY_BITS(2, PROT_READ | PROT_WRITE | PROT_EXEC),
          ONLY_BITS(3, MAP_SHARED | MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE)),
    ALLOW(munmap, "Unmap guest memory"),
    ALLOW(mprotect, "Protect guest memory", ONLY_BITS(2, PROT_READ | PROT_WRITE | PROT_EXEC)),
    ALLOW(mremap, "Move guest memory", ONLY_BITS(3, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP)),
    ALLOW(madvise, "Drop guest pages", IS(2, MADV_DONTNEED)),
    ALLOW(madvise, "Drop guest pages", IS(2, MADV_FREE)),
    ALLOW(madvise, "Fill a growing heap ahead of the guest", IS(2, MADV_POPULATE_WRITE)),
    ALLOW(madvise, "Choose what a fork copies", IS(2, MADV_DONTFORK)),
    ALLOW(madvise, "Choose what a fork copies", IS(2, MADV_DOFORK)),
    ALLOW(madvise, "Choose what a fork copies", IS(2, MADV_WIPEONFORK)),
    ALLOW(madvise, "Choose what a fork copies", IS(2, MADV_KEEPONFORK)),
    ALLOW(mincore, "Find resident guest pages"),
    ALLOW(read, "Move a download from the broker's pipe into guest memory"),
    ALLOW(clone, "Make a process, traced from birth", IS(0, PROCESS_CLONE_FLAGS)),
    ALLOW(clone, "Make a thread", MASKED(0, ~(uint64_t)CLONE_PTRACE, THREAD_CLONE_FLAGS)),
    ALLOW(write, "Introduce a new process to the broker", IS(0, CHANNEL_PROCESSES)),
    ALLOW(timer_create, "Interrupt a thread of this process", IS(0, CLOCK_MONOTONIC)),
    ALLOW(timer_settime, "Interrupt a thread of this process", IS(1, 0)),
    ALLOW(clock_gettime, "Read this process's CPU time", IS(0, CLOCK_PROCESS_CPUTIME_ID)),
    ALLOW(clock_gettime, "Read the CPU time of one of its threads", MASKED(0, 7, THREAD_CLOCK_BITS)),
    ALLOW(exit_group, "End a process that has no pidfd"),
};
// clang-format on

const struct filter guest_rules = {"guest", SCMP_ACT_TRAP, guest, COUNT_OF(guest)};

/* Killing here would outrank the guest filter's trap. A mapper that traps is killed by its tracer. */
const struct filter mapper_rules = {"mapper", SCMP_ACT_TRAP, mapper, COUNT_OF(mapper)};
