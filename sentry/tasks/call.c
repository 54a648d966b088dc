#include "sentry/tasks/call.h"

#include "sentry/task.h"

struct file *call_file(struct task *task, int fd)
{
    struct call *call = &task->call;
    size_t slot = 0;
    for (; slot < CALL_FILES && call->files[slot].file; slot++)
        if (call->files[slot].fd == fd)
            return file_get(call->files[slot].file);
    struct file *file = fd_get(task->files, fd);
    if (file && slot < CALL_FILES) {
        call->files[slot].fd = fd;
        call->files[slot].file = file_get(file);
    }
    return file;
}

nanoseconds call_note_wait(struct task *task, nanoseconds deadline)
{
    struct call *call = &task->call;
    if (!list_linked(&call->link))
        list_append(&task->kernel->freezer.blocked_calls, &call->link);
    if (task->caller.progress.resumed && !call->asked_for)
        call->deadline = MIN(call->deadline, deadline);
    else if (deadline != call->asked_for)
        call->deadline = deadline;
    call->asked_for = deadline;
    return call->deadline;
}

void call_end(struct task *task)
{
    struct call *call = &task->call;
    list_remove(&call->link);
    for (size_t slot = 0; slot < CALL_FILES; slot++)
        file_put(call->files[slot].file);
    *call = (struct call){0};
    task->caller.progress = (struct progress){0};
    task->restarted = false;
}
