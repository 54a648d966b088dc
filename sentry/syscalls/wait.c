/* Syscalls that wait for children. */
#include "sentry/tasks/wait.h"
#include "sentry/signal/signal.h"
#include "sentry/syscalls/syscalls.h"
#include "sentry/tasks/pidfd.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/wait.h>

#define COMMON_OPTIONS (WNOHANG | WSTOPPED | WCONTINUED | __WNOTHREAD | __WALL | (int)__WCLONE)

static int copy_usage_out(struct task *task, guest_addr out, const struct wait_result *result)
{
    struct rusage usage = usage_to_rusage(&result->usage);
    return out && result->pid ? copy_out(&task->caller, out, &usage, sizeof usage) : 0;
}

long sys_wait4(struct task *task, int pid, guest_addr status_out, int options, guest_addr usage_out)
{
    if (options & ~COMMON_OPTIONS)
        return -EINVAL;
    if (pid == INT_MIN)
        return -ESRCH;
    struct wait_request request = {.pid = MAX(pid, 0), .options = options | WEXITED};
    if (pid == 0 || pid < -1)
        request.group = pid ? -pid : task->process->group;

    struct wait_result result;
    TRY(task_wait(task, &request, &result));
    if (status_out && result.pid)
        TRY(copy_out(&task->caller, status_out, &result.status, sizeof result.status));
    TRY(copy_usage_out(task, usage_out, &result));
    return result.pid;
}

/* Returns true for a pidfd that does not block. */
static int choose_children(struct task *task, int kind, int id, struct wait_request *request)
{
    if (kind == P_ALL)
        return false;
    if (id < 0 || (kind == P_PID && id == 0))
        return -EINVAL;
    if (kind == P_PID) {
        request->pid = id;
    } else if (kind == P_PGID) {
        request->group = id ? id : task->process->group;
    } else if (kind == P_PIDFD) {
        AUTO_FILE file = fd_get(task->files, id);
        struct process *process;
        TRY(pidfd_process(file, &process));
        if (!process)
            return -ECHILD;
        request->pid = process->pid;
        return (file->flags & O_NONBLOCK) != 0;
    } else {
        return -EINVAL;
    }
    return false;
}

static void describe(const struct wait_result *result, siginfo_t *info)
{
    int status = result->status;
    info->si_signo = SIGCHLD;
    info->si_pid = result->pid;
    info->si_uid = GUEST_UID;
    if (WIFCONTINUED(status)) {
        info->si_code = CLD_CONTINUED;
        info->si_status = SIGCONT;
    } else if (WIFSIGNALED(status)) {
        info->si_code = CLD_KILLED;
        info->si_status = WTERMSIG(status);
    } else {
        info->si_code = WIFSTOPPED(status) ? CLD_STOPPED : CLD_EXITED;
        info->si_status = WEXITSTATUS(status);
    }
}

long sys_waitid(struct task *task, int kind, int id, guest_addr info_out, int options, guest_addr usage_out)
{
    if ((options & ~(COMMON_OPTIONS | WEXITED | WNOWAIT)) || !(options & (WEXITED | WSTOPPED | WCONTINUED)))
        return -EINVAL;
    struct wait_request request = {.options = options};
    if (TRY(choose_children(task, kind, id, &request)))
        request.options |= WNOHANG;

    struct wait_result result;
    TRY(task_wait(task, &request, &result));
    if (!result.pid && !(options & WNOHANG))
        return -EAGAIN;
    TRY(copy_usage_out(task, usage_out, &result));
    siginfo_t info;
    signal_info_init(&info, 0, 0);
    if (result.pid)
        describe(&result, &info);
    /* Linux fills in no more than this. */
    size_t size = offsetof(siginfo_t, si_status) + sizeof info.si_status;
    return info_out ? copy_out(&task->caller, info_out, &info, size) : 0;
}
