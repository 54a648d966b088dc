#include "sentry/tasks/jobs.h"

#include "sentry/signal/signal.h"
#include "sentry/tasks/groups.h"

static struct kernel *kernel_of(struct job_control *jobs)
{
    return CONTAINER_OF(jobs, struct kernel, jobs);
}

static struct job_standing standing(struct caller *caller)
{
    const struct task *task = task_of(caller);
    if (!task)
        return (struct job_standing){.session = INIT_PID};
    return (struct job_standing){task->process->group, task->process->session, task->process->terminal};
}

static void attach(struct caller *caller, struct terminal *terminal)
{
    task_of(caller)->process->terminal = terminal;
    task_of(caller)->process->last_foreground = 0;
}

static int stop(struct caller *caller, int signal)
{
    struct task *task = task_of(caller);
    if ((task->signals.blocked | signal_ignored_set(task->process)) & SIGNAL_BIT(signal))
        return 0;
    if (process_group_orphaned(task->kernel, task->process->group))
        return -EIO;
    signal_send_group(task->kernel, task->process->group, signal);
    return -ERESTARTSYS;
}

static int install(struct caller *caller, struct file *file, bool close_on_exec)
{
    return task_install_file(task_of(caller), file, close_on_exec);
}

static void detach_session(struct job_control *jobs, int session)
{
    TREE_FOR_EACH(process, &kernel_of(jobs)->processes, struct process, node)
        if (process->session == session)
            process->terminal = NULL;
}

static void hang_up(struct job_control *jobs, int session, int foreground)
{
    struct process *leader = process_find(kernel_of(jobs), session);
    if (!leader)
        return;
    leader->last_foreground = foreground;
    signal_send_kernel(leader, SIGHUP);
    signal_send_kernel(leader, SIGCONT);
}

static void signal_group(struct job_control *jobs, int group, int signal)
{
    signal_send_group(kernel_of(jobs), group, signal);
}

static int session_of(struct job_control *jobs, int group)
{
    const struct process *member =
        group_any_member(kernel_of(jobs), group) ?: process_find(kernel_of(jobs), group);
    return member ? member->session : -ESRCH;
}

const struct job_control process_job_control = {standing,       attach,  stop,         install,
                                                detach_session, hang_up, signal_group, session_of};

void process_leave_terminal(struct process *process)
{
    if (process->terminal && process->session == process->pid)
        terminal_lose_leader(process->terminal);
    process->terminal = NULL;
    if (process->last_foreground) {
        signal_send_group(process->kernel, process->last_foreground, SIGHUP);
        signal_send_group(process->kernel, process->last_foreground, SIGCONT);
    }
}
