#include "sentry/tasks/wait.h"

#include "sentry/tasks/lifetime.h"

#include <sys/wait.h>

enum { CONTINUED_STATUS = 0xffff };

static bool matches(const struct task *task, const struct wait_request *request, const struct process *child)
{
    if ((request->pid && child->pid != request->pid) || (request->group && child->group != request->group))
        return false;
    if ((request->options & __WNOTHREAD) && child->creator != task->tid)
        return false;
    bool cloned = child->exit_signal != SIGCHLD;
    if (!(request->options & __WALL) && cloned != ((request->options & (int)__WCLONE) != 0))
        return false;
    return !child->zombie || (request->options & WEXITED);
}

static bool collect(struct process *child, int options, struct wait_result *result)
{
    if (child->zombie)
        result->status = child->wait_status;
    else if (child->unreported_stop && (options & WSTOPPED))
        result->status = W_STOPCODE(child->unreported_stop);
    else if (child->unreported_continue && (options & WCONTINUED))
        result->status = CONTINUED_STATUS;
    else
        return false;

    result->pid = child->pid;
    result->usage = process_usage(child);
    usage_add(&result->usage, &child->children_usage);
    if (options & WNOWAIT)
        return true;
    child->unreported_stop = 0;
    child->unreported_continue = false;
    if (child->zombie) {
        usage_add(&child->parent->children_usage, &result->usage);
        process_reap(child);
    }
    return true;
}

int task_wait(struct task *task, const struct wait_request *request, struct wait_result *result)
{
    struct process *process = task->process;
    *result = (struct wait_result){0};
    for (;;) {
        bool any = false;
        LIST_FOR_EACH(child, &process->children, struct process, sibling) {
            if (!matches(task, request, child))
                continue;
            if (collect(child, request->options, result))
                return 0;
            any = true;
        }
        if (!any)
            return -ECHILD;
        if (request->options & WNOHANG)
            return 0;
        TRY(wait_queue_block(&process->child_changed, &task->caller, ALL_EVENTS, NEVER));
    }
}
