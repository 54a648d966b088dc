#include "sentry/tasks/clone.h"

#include "platform/vectors.h"
#include "sentry/jobs/streams.h"
#include "sentry/memory/memory.h"
#include "sentry/signal/signal.h"
#include "sentry/tasks/lifetime.h"
#include "sentry/tasks/pidfd.h"

#include <linux/sched.h>

static int share_or_copy(struct task *task, const struct task *creator, uint64_t flags)
{
    task->files = flags & CLONE_FILES ? fdtable_get(creator->files) : fdtable_copy(creator->files);
    task->fs = flags & CLONE_FS ? fs_context_get(creator->fs) : fs_context_copy(creator->fs);
    if (!task->files || !task->fs)
        return -ENOMEM;
    if (flags & CLONE_VM) {
        task->memory = memory_get(creator->memory);
        return 0;
    }
    context_settle(creator->context);
    TRY(memory_fork(creator->memory, &task->memory));
    task->memory->owner = task->tid;
    return 0;
}

static int copy_context(struct task *task, const struct task *creator, const struct clone_request *request,
                        const void *vectors)
{
    TRY(context_create(task->memory->space, &task->caller, &task->context));
    if (context_load_vectors(task->context, vectors))
        return -EAGAIN;
    struct registers *registers = context_registers(task->context);
    *registers = *context_registers(creator->context);
    registers_set_result(registers, 0);
    if (request->stack)
        registers->rsp = request->stack;
    if (request->flags & CLONE_SETTLS)
        registers->fs_base = request->tls;
    return 0;
}

static int give_pidfd(struct task *creator, struct process *process, guest_addr out)
{
    AUTO_FILE file = NULL;
    TRY(pidfd_create(process, 0, &file));
    int fd = TRY(task_install_file(creator, file, true));
    int error = task_write_now(creator, out, &fd, sizeof fd);
    if (error)
        fd_close(creator->files, fd);
    return error;
}

/* Everything that can fail. Nothing here lets another task run. */
static int build(struct task *task, struct task *creator, const struct clone_request *request,
                 const void *vectors)
{
    uint64_t flags = request->flags;
    if (!(flags & CLONE_THREAD)) {
        struct process *model = creator->process;
        struct process *process = process_allocate(task->kernel, task->tid, model, flags & CLONE_SIGHAND);
        if (!process)
            return -ENOMEM;
        task->process = process;
        memcpy(process->name, creator->name, sizeof process->name);
        process->parent = flags & CLONE_PARENT ? model->parent : model;
        process->creator = flags & CLONE_PARENT ? model->creator : creator->tid;
        process->exit_signal = flags & CLONE_PARENT ? model->exit_signal : request->exit_signal;
    } else {
        task->process = creator->process;
    }
    TRY(share_or_copy(task, creator, flags));
    TRY(copy_context(task, creator, request, vectors));
    signal_task_init(task, creator, (flags & (CLONE_VM | CLONE_VFORK)) != CLONE_VM);
    if (flags & CLONE_CLEAR_SIGHAND)
        TRY(signal_reset_handlers(task));
    return flags & CLONE_PIDFD ? give_pidfd(creator, task->process, request->pidfd) : 0;
}

static void inherit(struct task *task, struct task *creator, const struct clone_request *request)
{
    memcpy(task->name, creator->name, sizeof task->name);
    task->attributes = attributes_inherit(creator->attributes);
    if (request->flags & CLONE_CHILD_CLEARTID)
        task->clear_tid = request->child_tid;
    /* Linux too ignores a bad address here. */
    if (request->flags & CLONE_CHILD_SETTID)
        (void)task_write_now(task, request->child_tid, &task->tid, sizeof task->tid);
    if (request->flags & CLONE_PARENT_SETTID)
        (void)task_write_now(creator, request->parent_tid, &task->tid, sizeof task->tid);
}

/* For a task that was never started. Its process goes too, unless that is `kept`. */
static void discard(struct task *task, const struct process *kept)
{
    task_release(task);
    if (task->process && task->process != kept)
        process_discard(task->process);
    task_free(task);
}

void task_await_vfork_child(struct task *task)
{
    while (task->vfork_waiting && !task->dying)
        task_rest(task, REST_BETWEEN_CALLS, NEVER);
}

long task_clone(struct task *creator, const struct clone_request *request)
{
    struct kernel *kernel = creator->kernel;
    char vectors[VECTORS_MAX_BYTES];
    if (context_save_vectors(creator->context, vectors))
        return -EAGAIN;
    /* A signal for the whole group, sent before the child existed, must come first. */
    if (creator->dying || signal_pending(creator))
        return -ERESTARTNOINTR;
    if (kernel->ids_in_use >= creator->process->limits[RLIMIT_NPROC].rlim_cur)
        return -EAGAIN;

    int tid = TRY(ids_choose(kernel));
    struct task *task = task_allocate(kernel, tid);
    if (!task)
        return -ENOMEM;
    int error = build(task, creator, request, vectors);
    if (error) {
        discard(task, creator->process);
        return error;
    }
    inherit(task, creator, request);
    if (task->process != creator->process)
        job_add_process(creator->process->job, task->process);
    task_start(task, task->process);

    if (request->flags & CLONE_VFORK) {
        task->vfork_parent = creator->tid;
        creator->vfork_waiting = true;
        /* All that is left of the call is the wait, which a restored task takes up by itself. */
        registers_set_result(context_registers(creator->context), tid);
        task_await_vfork_child(creator);
    }
    return tid;
}

int task_start_command(struct job *job, struct file *const streams[3], struct fs_context *folder)
{
    struct kernel *kernel = job->kernel;
    if (!task_find(kernel, INIT_PID))
        TRY(init_create(kernel));
    int pid = TRY(ids_choose(kernel));
    struct task *task = task_allocate(kernel, pid);
    if (!task)
        return -ENOMEM;
    task->process = process_allocate(kernel, pid, NULL, false);
    task->files = fdtable_create(&kernel->ledger);
    task->fs = fs_context_get(folder);
    if (!task->process || !task->files) {
        discard(task, NULL);
        return -ENOMEM;
    }
    job->command = task->process;
    job_add_process(job, task->process);
    signal_task_init(task, NULL, false);
    task_start(task, task->process);
    if (streams_terminal(job->streams))
        terminal_acquire(streams_terminal(job->streams), &task->caller);
    for (int fd = 0; fd < 3; fd++)
        TRY(task_install_file(task, streams[fd], false));
    return 0;
}

int task_unshare_files(struct task *task)
{
    if (!fdtable_shared(task->files))
        return 0;
    struct fdtable *copy = fdtable_copy(task->files);
    if (!copy)
        return -ENOMEM;
    fdtable_put(task->files);
    task->files = copy;
    return 0;
}

int task_unshare_fs(struct task *task)
{
    struct fs_context *copy = fs_context_copy(task->fs);
    if (!copy)
        return -ENOMEM;
    fs_context_put(task->fs);
    task->fs = copy;
    return 0;
}
