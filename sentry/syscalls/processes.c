/* Syscalls about a process's ids and its end. */
#include "sentry/procfs/procfs.h"
#include "sentry/signal/signal.h"
#include "sentry/syscalls/syscalls.h"
#include "sentry/tasks/groups.h"
#include "sentry/tasks/pidfd.h"

#include <fcntl.h>
#include <sys/wait.h>

long sys_getpid(struct task *task)
{
    return task->process->pid;
}

long sys_gettid(struct task *task)
{
    return task->tid;
}

long sys_getppid(struct task *task)
{
    return process_parent_pid(task->process);
}

long sys_set_tid_address(struct task *task, guest_addr address)
{
    task->clear_tid = address;
    return task->tid;
}

long sys_exit(struct task *task, int code)
{
    /* If no thread ends the whole process, the last one to end gives the status. */
    if (!task->process->exiting)
        task->process->wait_status = W_EXITCODE(code & 0xff, 0);
    task->dying = true;
    return 0;
}

long sys_exit_group(struct task *task, int code)
{
    process_exit(task->process, W_EXITCODE(code & 0xff, 0));
    return 0;
}

/* 0 is the caller's, and any thread's id names its process. */
static struct process *process_named(struct task *task, int id)
{
    if (!id)
        return task->process;
    struct task *named = task_find(task->kernel, id);
    return named ? named->process : process_find(task->kernel, id);
}

long sys_getpgrp(struct task *task)
{
    return task->process->group;
}

long sys_getpgid(struct task *task, int pid)
{
    const struct process *process = process_named(task, pid);
    return process ? process->group : -ESRCH;
}

long sys_setpgid(struct task *task, int pid, int group)
{
    pid = pid ? pid : task->process->pid;
    group = group ? group : pid;
    if (group < 0)
        return -EINVAL;
    struct process *process = process_named(task, pid);
    if (!process)
        return -ESRCH;
    return process->pid == pid ? process_set_group(task->process, process, group) : -EINVAL;
}

long sys_getsid(struct task *task, int pid)
{
    const struct process *process = process_named(task, pid);
    return process ? process->session : -ESRCH;
}

long sys_setsid(struct task *task)
{
    return process_start_session(task->process);
}

long sys_pidfd_open(struct task *task, int pid, int flags)
{
    if ((flags & ~O_NONBLOCK) || pid <= 0)
        return -EINVAL;
    struct process *process = process_named(task, pid);
    if (!process)
        return -ESRCH;
    if (process->pid != pid)
        return -ENOENT;
    AUTO_FILE file = NULL;
    TRY(pidfd_create(process, flags, &file));
    return task_install_file(task, file, true);
}

long sys_pidfd_send_signal(struct task *task, int fd, int number, guest_addr in, int flags)
{
    if (flags)
        return -EINVAL;
    AUTO_FILE file = fd_get(task->files, fd);
    struct process *process;
    if (pidfd_process(file, &process) < 0)
        process = process_find(task->kernel, TRY(procfs_folder_pid(file)));

    siginfo_t info;
    signal_info_from(task, &info, number, SI_USER);
    if (in) {
        int claimed;
        TRY(copy_in(&task->caller, &claimed, in, sizeof claimed));
        if (claimed != number)
            return -EINVAL;
        TRY(signal_info_copy_in(task, &info, in, number, process ? process->pid : 0));
    }
    if (!process)
        return -ESRCH;
    if (!signal_valid(number))
        return number ? -EINVAL : 0;
    return signal_send_process(process, &info);
}
