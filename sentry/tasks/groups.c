#include "sentry/tasks/groups.h"

#include "sentry/signal/signal.h"

struct process *group_any_member(struct kernel *kernel, int group)
{
    TREE_FOR_EACH(process, &kernel->processes, struct process, node)
        if (process->group == group)
            return process;
    return NULL;
}

static bool anchors(const struct process *parent, const struct process *child)
{
    return parent && parent->group != child->group && parent->session == child->session;
}

bool process_group_orphaned(struct kernel *kernel, int group)
{
    TREE_FOR_EACH(process, &kernel->processes, struct process, node)
        if (process->group == group && !process->zombie && anchors(process->parent, process))
            return false;
    return true;
}

static bool group_has_stopped(struct kernel *kernel, int group)
{
    TREE_FOR_EACH(process, &kernel->processes, struct process, node)
        if (process->group == group && process->stopped)
            return true;
    return false;
}

void group_hang_up_if_orphaned(struct process *process, const struct process *anchor)
{
    struct kernel *kernel = process->kernel;
    int group = process->group;
    if (!anchors(anchor, process) || !group_has_stopped(kernel, group) ||
        !process_group_orphaned(kernel, group))
        return;
    signal_send_group(kernel, group, SIGHUP);
    signal_send_group(kernel, group, SIGCONT);
}

int process_set_group(struct process *caller, struct process *process, int group)
{
    if (process != caller) {
        if (process->parent != caller)
            return -ESRCH;
        if (process->session != caller->session)
            return -EPERM;
        if (process->did_exec)
            return -EACCES;
    }
    if (process->session == process->pid)
        return -EPERM;
    if (group != process->pid) {
        const struct process *member = group_any_member(process->kernel, group);
        if (!member || member->session != caller->session)
            return -EPERM;
    }
    process->group = group;
    return 0;
}

int process_start_session(struct process *process)
{
    if (group_any_member(process->kernel, process->pid))
        return -EPERM;
    process->session = process->group = process->pid;
    process->terminal = NULL;
    return process->pid;
}
