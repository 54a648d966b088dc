/* Syscalls that make tasks, and that end what tasks share. */
#include "sentry/tasks/clone.h"
#include "sentry/memory/memory.h"
#include "sentry/signal/signal.h"
#include "sentry/syscalls/syscalls.h"

#include <linux/sched.h>

#define NAMESPACE_FLAGS                                                                           \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | \
     CLONE_NEWNET | CLONE_NEWTIME)

enum { MAX_NAMESPACE_DEPTH = 32 };

static bool has_both(uint64_t flags, uint64_t one, uint64_t others)
{
    return (flags & one) && (flags & others);
}

static bool lacks(uint64_t flags, uint64_t one, uint64_t needed)
{
    return (flags & one) && !(flags & needed);
}

static long checked_clone(struct task *task, const struct clone_request *request)
{
    uint64_t flags = request->flags;
    if (has_both(flags, CLONE_FS, CLONE_NEWNS | CLONE_NEWUSER) || lacks(flags, CLONE_THREAD, CLONE_SIGHAND) ||
        lacks(flags, CLONE_SIGHAND, CLONE_VM) ||
        has_both(flags, CLONE_THREAD, CLONE_NEWUSER | CLONE_NEWPID) ||
        has_both(flags, CLONE_PIDFD, CLONE_DETACHED | CLONE_THREAD))
        return -EINVAL;
    if (has_both(flags, CLONE_PIDFD, CLONE_PARENT_SETTID) && request->pidfd == request->parent_tid)
        return -EINVAL;
    if (flags & NAMESPACE_FLAGS)
        return syscall_unsupported(task, -EPERM);
    if ((flags & CLONE_SETTLS) && request->tls >= USER_ADDRESS_END)
        return -EPERM;
    return task_clone(task, request);
}

long sys_fork(struct task *task)
{
    return task_clone(task, &(struct clone_request){.exit_signal = SIGCHLD});
}

long sys_vfork(struct task *task)
{
    return task_clone(task, &(struct clone_request){.flags = CLONE_VM | CLONE_VFORK, .exit_signal = SIGCHLD});
}

long sys_clone(struct task *task, uint64_t flags, guest_addr stack, guest_addr parent_tid,
               guest_addr child_tid, guest_addr tls)
{
    return checked_clone(task, &(struct clone_request){.flags = (uint32_t)flags & ~(uint32_t)CSIGNAL,
                                                       .exit_signal = (int)(flags & CSIGNAL),
                                                       .stack = stack,
                                                       .tls = tls,
                                                       .parent_tid = parent_tid,
                                                       .child_tid = child_tid,
                                                       .pidfd = parent_tid});
}

static int copy_clone_arguments(struct task *task, struct clone_args *arguments, guest_addr in, size_t size)
{
    if (size > PAGE_BYTES)
        return -E2BIG;
    if (size < CLONE_ARGS_SIZE_VER0)
        return -EINVAL;
    char bytes[PAGE_BYTES] = {0};
    TRY(copy_in(&task->caller, bytes, in, size));
    for (size_t i = sizeof *arguments; i < size; i++)
        if (bytes[i])
            return -E2BIG;
    memcpy(arguments, bytes, sizeof *arguments);
    return 0;
}

long sys_clone3(struct task *task, guest_addr in, size_t size)
{
    const uint64_t known = (UINT32_MAX & ~(uint64_t)(CSIGNAL | CLONE_DETACHED)) | CLONE_NEWTIME |
                           CLONE_CLEAR_SIGHAND | CLONE_INTO_CGROUP;
    struct clone_args arguments;
    TRY(copy_clone_arguments(task, &arguments, in, size));
    uint64_t flags = arguments.flags;
    if ((flags & ~known) || has_both(flags, CLONE_SIGHAND, CLONE_CLEAR_SIGHAND) ||
        arguments.exit_signal > SIGNAL_COUNT ||
        (arguments.exit_signal && (flags & (CLONE_THREAD | CLONE_PARENT))))
        return -EINVAL;
    if (!arguments.stack != !arguments.stack_size || arguments.stack >= USER_ADDRESS_END ||
        arguments.stack_size > USER_ADDRESS_END - arguments.stack)
        return -EINVAL;
    if (!arguments.set_tid != !arguments.set_tid_size || arguments.set_tid_size > MAX_NAMESPACE_DEPTH)
        return -EINVAL;
    if (arguments.set_tid || (flags & CLONE_INTO_CGROUP))
        return syscall_unsupported(task, arguments.set_tid ? -EPERM : -EBADF);
    return checked_clone(task, &(struct clone_request){.flags = flags,
                                                       .exit_signal = (int)arguments.exit_signal,
                                                       .stack = arguments.stack + arguments.stack_size,
                                                       .tls = arguments.tls,
                                                       .parent_tid = arguments.parent_tid,
                                                       .child_tid = arguments.child_tid,
                                                       .pidfd = arguments.pidfd});
}

long sys_unshare(struct task *task, uint64_t flags)
{
    const uint64_t only_if_alone = CLONE_THREAD | CLONE_SIGHAND | CLONE_VM;
    if (flags & ~(NAMESPACE_FLAGS | only_if_alone | CLONE_FILES | CLONE_FS | CLONE_SYSVSEM))
        return -EINVAL;
    if ((flags & (only_if_alone | CLONE_NEWUSER)) && task->process->task_count > 1)
        return -EINVAL;
    if ((flags & (CLONE_SIGHAND | CLONE_VM)) && task->memory->refs.count > 1)
        return -EINVAL;
    if (flags & NAMESPACE_FLAGS)
        return syscall_unsupported(task, -EPERM);
    if (flags & CLONE_FS)
        TRY(task_unshare_fs(task));
    return flags & CLONE_FILES ? task_unshare_files(task) : 0;
}
