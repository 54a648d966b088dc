/* Syscalls that set up, mask and wait for the caller's own signals. */
#include "sentry/signal/actions.h"
#include "sentry/signal/deliver.h"
#include "sentry/signal/signalfd.h"
#include "sentry/signal/thread.h"
#include "sentry/syscalls/syscalls.h"
#include "sentry/time/clocks.h"

#include <fcntl.h>

long sys_rt_sigaction(struct task *task, int number, guest_addr in, guest_addr out, size_t set_size)
{
    struct signal_action action;
    if (set_size != sizeof action.mask)
        return -EINVAL;
    if (in)
        TRY(copy_in(&task->caller, &action, in, sizeof action));
    if (!signal_valid(number) || (in && (SIGNAL_BIT(number) & UNBLOCKABLE_SIGNALS)))
        return -EINVAL;

    struct signal_action old = *signal_action(task->process, number);
    if (in)
        signal_set_action(task->process, number, action);
    return out ? copy_out(&task->caller, out, &old, sizeof old) : 0;
}

long sys_rt_sigprocmask(struct task *task, int how, guest_addr in, guest_addr out, size_t set_size)
{
    uint64_t old = task->signals.blocked;
    if (set_size != sizeof old)
        return -EINVAL;
    if (in) {
        uint64_t set;
        TRY(copy_in(&task->caller, &set, in, sizeof set));
        if (how == SIG_BLOCK)
            set |= old;
        else if (how == SIG_UNBLOCK)
            set = old & ~set;
        else if (how != SIG_SETMASK)
            return -EINVAL;
        signal_set_blocked(task, set);
    }
    return out ? copy_out(&task->caller, out, &old, sizeof old) : 0;
}

long sys_rt_sigreturn(struct task *task)
{
    signal_return(task);
    return 0;
}

long sys_rt_sigpending(struct task *task, guest_addr out, size_t set_size)
{
    uint64_t pending = signal_pending_set(task) & task->signals.blocked;
    if (set_size > sizeof pending)
        return -EINVAL;
    return copy_out(&task->caller, out, &pending, set_size);
}

long sys_pause(struct task *task)
{
    while (caller_block(&task->caller, NEVER) == 0)
        continue;
    return -ERESTARTNOHAND;
}

long sys_rt_sigsuspend(struct task *task, guest_addr mask, size_t set_size)
{
    if (!mask)
        return set_size == sizeof(uint64_t) ? -EFAULT : -EINVAL;
    TRY(signal_set_call_mask(task, mask, set_size));
    return sys_pause(task);
}

long sys_rt_sigtimedwait(struct task *task, guest_addr in, guest_addr out, guest_addr timeout,
                         size_t set_size)
{
    uint64_t set;
    if (set_size != sizeof set)
        return -EINVAL;
    TRY(copy_in(&task->caller, &set, in, sizeof set));
    nanoseconds duration = timeout ? TRY(timespec_copy_in(task, timeout)) : NEVER;

    siginfo_t info;
    int number = TRY(signal_await(task, set, &info, duration ? deadline_after(duration) : 0));
    if (out)
        TRY(copy_out(&task->caller, out, &info, sizeof info));
    return number;
}

long sys_sigaltstack(struct task *task, guest_addr in, guest_addr out)
{
    struct signal_stack old = signal_get_stack(task);
    if (in) {
        struct signal_stack stack;
        TRY(copy_in(&task->caller, &stack, in, sizeof stack));
        TRY(signal_set_stack(task, stack));
    }
    return out ? copy_out(&task->caller, out, &old, sizeof old) : 0;
}

long sys_signalfd4(struct task *task, int fd, guest_addr in, size_t set_size, int flags)
{
    uint64_t set;
    if (set_size != sizeof set)
        return -EINVAL;
    TRY(copy_in(&task->caller, &set, in, sizeof set));
    if (flags & ~(O_CLOEXEC | O_NONBLOCK))
        return -EINVAL;

    AUTO_FILE file = fd_get(task->files, fd);
    if (fd == -1) {
        TRY(signalfd_open(task->kernel, set, flags & O_NONBLOCK, &file));
        return task_install_file(task, file, flags & O_CLOEXEC);
    }
    if (!file)
        return -EBADF;
    TRY(signalfd_change(file, set));
    return fd;
}

long sys_signalfd(struct task *task, int fd, guest_addr in, size_t set_size)
{
    return sys_signalfd4(task, fd, in, set_size, 0);
}
