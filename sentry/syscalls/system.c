/* Calls that describe the machine. */
#include "base/scope.h"
#include "sentry/machine.h"
#include "sentry/syscalls/syscalls.h"

#include <string.h>
#include <sys/personality.h>
#include <sys/random.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

long sys_uname(struct task *task, guest_addr out)
{
    static const struct utsname name = {
        .sysname = "Linux",
        .nodename = GUEST_HOSTNAME,
        .release = MACHINE_RELEASE,
        .version = MACHINE_VERSION,
        .machine = "x86_64",
        .domainname = MACHINE_DOMAIN,
    };
    return copy_out(&task->caller, out, &name, sizeof name);
}

long sys_sysinfo(struct task *task, guest_addr out)
{
    struct kernel *kernel = task->kernel;
    /* The padding must not carry the sentry's stack to the guest. */
    struct sysinfo info;
    memset(&info, 0, sizeof info);
    info.uptime = (machine_uptime(kernel) + SECOND - 1) / SECOND;
    info.totalram = PAGE_DOWN(kernel->ledger.limit);
    info.freeram = PAGE_DOWN(ledger_room(&kernel->ledger));
    info.procs = (unsigned short)kernel->tasks.count;
    info.mem_unit = 1;
    machine_loads(kernel, info.loads);
    return copy_out(&task->caller, out, &info, sizeof info);
}

long sys_getrandom(struct task *task, guest_addr out, size_t size, int flags)
{
    const int conflicting = GRND_RANDOM | GRND_INSECURE;
    if (flags & ~(GRND_NONBLOCK | conflicting) || (flags & conflicting) == conflicting)
        return -EINVAL;
    struct io io = io_guest(&task->caller, out, size);
    TRY(io_check_range(out, io.remaining));
    long done = 0;
    while (io.remaining) {
        UNZEROED char chunk[16 * KIB];
        long moved = host_result(getrandom(chunk, MIN(io.remaining, sizeof chunk), 0));
        if (moved >= 0)
            moved = io_give(&io, chunk, (size_t)moved);
        if (moved < 0)
            return done ? done : moved;
        done += moved;
        if (io.remaining && caller_yield(&task->caller) < 0)
            break;
    }
    return done;
}

long sys_getcpu(struct task *task, guest_addr core_out, guest_addr node_out)
{
    unsigned core = machine_core_of(task), node = 0;
    if (core_out)
        TRY(copy_out(&task->caller, core_out, &core, sizeof core));
    return node_out ? copy_out(&task->caller, node_out, &node, sizeof node) : 0;
}

long sys_personality(struct task *task, unsigned persona)
{
    bool query = persona == UINT32_MAX;
    return query || persona == PER_LINUX ? PER_LINUX : syscall_unsupported(task, -EINVAL);
}

/* glibc tries it in every process, so a mention in the report would say nothing about the program. */
long sys_rseq(struct task *task, guest_addr area)
{
    return -ENOSYS;
}
