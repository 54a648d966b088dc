/* prctl and arch_prctl. */
#include "sentry/machine.h"
#include "sentry/syscalls/syscalls.h"

#include <asm/prctl.h>
#include <linux/securebits.h>
#include <string.h>
#include <sys/prctl.h>

#define DEFAULT_TIMER_SLACK (50 * MICROSECOND)

static long store_int(struct task *task, guest_addr out, int value)
{
    return copy_out(&task->caller, out, &value, sizeof value);
}

/* A long name is cut short, and what lies past the cut may be unreadable. */
static long set_name(struct task *task, guest_addr in)
{
    char name[TASK_NAME_BYTES] = {0};
    size_t copied = task->caller.ops->read(&task->caller, name, in, sizeof name - 1);
    if (copied < sizeof name - 1 && strlen(name) >= copied)
        return -EFAULT;
    task_rename(task, name);
    return 0;
}

static long set_flag(bool *flag, uint64_t value, bool inverted)
{
    if (value > 1)
        return -EINVAL;
    *flag = value != inverted;
    return 0;
}

/* Every set of capabilities is empty, the bounding set too. */
static long control_ambient(uint64_t command, uint64_t capability)
{
    if (command == PR_CAP_AMBIENT_CLEAR_ALL)
        return capability ? -EINVAL : 0;
    if (capability > LAST_CAPABILITY || command < PR_CAP_AMBIENT_IS_SET || command > PR_CAP_AMBIENT_LOWER)
        return -EINVAL;
    return command == PR_CAP_AMBIENT_RAISE ? -EPERM : 0;
}

static long control_privilege(struct task *task, int option, uint64_t first, uint64_t second, uint64_t rest)
{
    struct task_attributes *attributes = &task->attributes;
    switch (option) {
    case PR_GET_NO_NEW_PRIVS:
        return first || second || rest ? -EINVAL : attributes->no_new_privileges;
    case PR_SET_NO_NEW_PRIVS:
        return !first || second || rest ? -EINVAL : set_flag(&attributes->no_new_privileges, first, false);
    case PR_GET_KEEPCAPS:
        return attributes->keep_capabilities;
    case PR_SET_KEEPCAPS:
        return set_flag(&attributes->keep_capabilities, first, false);
    case PR_GET_SECUREBITS:
        return attributes->keep_capabilities ? SECBIT_KEEP_CAPS : 0;
    case PR_CAPBSET_READ:
        return first > LAST_CAPABILITY ? -EINVAL : 0;
    case PR_CAP_AMBIENT:
        return rest ? -EINVAL : control_ambient(first, second);
    case PR_GET_SECCOMP:
        return 0;
    case PR_CAPBSET_DROP:
    case PR_SET_SECUREBITS:
    case PR_SET_MM:
    case PR_SET_IO_FLUSHER:
    case PR_GET_IO_FLUSHER:
        return -EPERM;
    case PR_SET_SECCOMP:
    case PR_SET_TSC:
    case PR_MCE_KILL:
    case PR_SET_SPECULATION_CTRL:
    case PR_SET_SYSCALL_USER_DISPATCH:
        return syscall_unsupported(task, -EINVAL);
    default:
        /* Libraries probe for PR_SET_VMA and PR_SET_PTRACER, which many kernels lack as well. */
        return -EINVAL;
    }
}

long sys_prctl(struct task *task, int option, uint64_t first, uint64_t second, uint64_t third,
               uint64_t fourth)
{
    struct process *process = task->process;
    switch (option) {
    case PR_SET_PDEATHSIG:
        if (first >= _NSIG)
            return -EINVAL;
        task->parent_death_signal = (int)first;
        return 0;
    case PR_GET_PDEATHSIG:
        return store_int(task, first, task->parent_death_signal);
    case PR_GET_DUMPABLE:
        return !process->undumpable;
    case PR_SET_DUMPABLE:
        return set_flag(&process->undumpable, first, true);
    case PR_SET_NAME:
        return set_name(task, first);
    case PR_GET_NAME:
        return copy_out(&task->caller, first, task->name, sizeof task->name);
    case PR_SET_CHILD_SUBREAPER:
        process->subreaper = first;
        return 0;
    case PR_GET_CHILD_SUBREAPER:
        return store_int(task, first, process->subreaper);
    case PR_SET_TIMERSLACK:
        task->attributes.timer_slack = MIN(first, INT64_MAX);
        return 0;
    case PR_GET_TIMERSLACK:
        return task->attributes.timer_slack ? (long)task->attributes.timer_slack : DEFAULT_TIMER_SLACK;
    case PR_GET_TID_ADDRESS:
        return copy_out(&task->caller, first, &task->clear_tid, sizeof task->clear_tid);
    case PR_GET_TSC:
        return store_int(task, first, PR_TSC_ENABLE);
    case PR_GET_TIMING:
        return PR_TIMING_STATISTICAL;
    /* Guests never get huge pages, as on a host that has them turned off. */
    case PR_SET_THP_DISABLE:
        return second || third || fourth ? -EINVAL
                                         : set_flag(&task->attributes.no_huge_pages, !!first, false);
    case PR_GET_THP_DISABLE:
        return first || second || third || fourth ? -EINVAL : task->attributes.no_huge_pages;
    default:
        return control_privilege(task, option, first, second, third | fourth);
    }
}

long sys_arch_prctl(struct task *task, int option, guest_addr address)
{
    struct registers *registers = context_registers(task->context);
    switch (option) {
    case ARCH_SET_FS:
        if (io_check_range(address, 1) < 0)
            return -EPERM;
        registers->fs_base = address;
        return 0;
    case ARCH_GET_FS:
        return copy_out(&task->caller, address, &registers->fs_base, sizeof registers->fs_base);
    case ARCH_SET_GS:
    case ARCH_GET_GS:
        return syscall_unsupported(task, -EINVAL);
    case ARCH_GET_CPUID:
        return 1;
    case ARCH_SET_CPUID:
        return -ENODEV;
    default:
        return -EINVAL;
    }
}
