/* Syscalls that send signals. Every guest has the same user, so any may signal any other. */
#include "sentry/signal/signal.h"
#include "sentry/syscalls/syscalls.h"

/* Signal 0 only asks whether the target exists. With `task` NULL the signal is for the process. */
static int send_checked(struct process *process, struct task *task, const siginfo_t *info)
{
    if (!process)
        return -ESRCH;
    if (!signal_valid(info->si_signo))
        return info->si_signo ? -EINVAL : 0;
    return task ? signal_send_task(task, info) : signal_send_process(process, info);
}

/* Any thread's id names its process. */
static int send_to_process(struct kernel *kernel, int pid, const siginfo_t *info)
{
    struct task *task = task_find(kernel, pid);
    return send_checked(task ? task->process : process_find(kernel, pid), NULL, info);
}

/* `pid` is 0 if any process will do. */
static int send_to_thread(struct kernel *kernel, int pid, int tid, const siginfo_t *info)
{
    struct task *task = task_find(kernel, tid);
    struct process *process = task ? task->process : process_find(kernel, tid);
    if (!process || (pid && process->pid != pid))
        return -ESRCH;
    /* A first thread that has ended keeps its id until the process is reaped, and takes no signals. */
    if (!task && signal_valid(info->si_signo))
        return 0;
    return send_checked(process, task, info);
}

long sys_kill(struct task *task, int pid, int number)
{
    siginfo_t info;
    signal_info_from(task, &info, number, SI_USER);
    if (pid > 0)
        return send_to_process(task->kernel, pid, &info);

    long group = pid ? -(long)pid : task->process->group;
    int result = -ESRCH;
    TREE_FOR_EACH(process, &task->kernel->processes, struct process, node)
        if (pid == -1 ? process != task->process && process->pid != INIT_PID : process->group == group)
            result = send_checked(process, NULL, &info);
    return result;
}

long sys_tkill(struct task *task, int tid, int number)
{
    if (tid <= 0)
        return -EINVAL;
    siginfo_t info;
    signal_info_from(task, &info, number, SI_TKILL);
    return send_to_thread(task->kernel, 0, tid, &info);
}

long sys_tgkill(struct task *task, int pid, int tid, int number)
{
    if (pid <= 0 || tid <= 0)
        return -EINVAL;
    siginfo_t info;
    signal_info_from(task, &info, number, SI_TKILL);
    return send_to_thread(task->kernel, pid, tid, &info);
}

long sys_rt_sigqueueinfo(struct task *task, int pid, int number, guest_addr in)
{
    siginfo_t info;
    TRY(signal_info_copy_in(task, &info, in, number, pid));
    return send_to_process(task->kernel, pid, &info);
}

long sys_rt_tgsigqueueinfo(struct task *task, int pid, int tid, int number, guest_addr in)
{
    bool ids_valid = pid > 0 && tid > 0;
    siginfo_t info;
    TRY(signal_info_copy_in(task, &info, in, number, ids_valid ? tid : task->tid));
    return ids_valid ? send_to_thread(task->kernel, pid, tid, &info) : -EINVAL;
}
