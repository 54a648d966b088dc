#include "sentry/jobs/standby.h"

#include "fs/paths.h"
#include "fs/record.h"
#include "sentry/budget.h"
#include "sentry/jobs/streams.h"
#include "sentry/memory/memory.h"

static int stand_by(struct process *process)
{
    struct kernel *kernel = process->kernel;
    struct job *job = process->job;
    if (job_is_main(job) || process != job->command)
        return -EPERM;
    if (kernel->job_table.standby)
        return -EBUSY;
    budget_sample(kernel);
    if (process->exiting)
        return -EINTR;
    kernel->job_table.standby = process;
    kernel->job_table.host_changes = fs_host_changes(kernel->fs);
    if (process->terminal)
        terminal_leave_session(process->terminal);
    job_end(job, RUN_EXITED, 0);
    return 0;
}

static bool briefing_due(const struct process *process)
{
    return process->job->briefing_due && process == process->job->command;
}

int standby_await_command(struct caller *reader, struct synthetic_text *text)
{
    if (!task_of(reader))
        return -EPERM;
    struct process *process = task_of(reader)->process;
    struct job_table *table = &process->kernel->job_table;
    if (process != table->standby && !briefing_due(process))
        TRY(stand_by(process));
    while (process == table->standby)
        TRY(wait_queue_block(&table->adopted, reader, ALL_EVENTS, NEVER));
    if (!briefing_due(process))
        return -EBUSY;

    const struct invocation *invocation = &process->job->invocation;
    synthetic_print(text, "%u", invocation->counts.argument_count);
    synthetic_append(text, "", 1);
    synthetic_append(text, invocation->strings, invocation_list_bytes(invocation, true));
    process->job->briefing_due = text->failed;
    return 0;
}

/* Nothing has run in a one-shot sandbox that could have changed a package. */
bool standby_offer(struct job *job)
{
    struct kernel *kernel = job->kernel;
    struct process *standby = kernel->job_table.standby;
    if (!standby || standby->exiting)
        return false;
    bool wanted = job->config.flags & JOB_PYTHON;
    bool usable = job_is_main(job) ? wanted : kernel->job_table.host_changes == fs_host_changes(kernel->fs);
    if (!usable)
        process_exit(standby, SIGKILL);
    return usable && wanted && !standby->stopped;
}

/* Whether the job may have its folder has been settled. */
static struct caller root;

static int move_task(struct task *task, struct job *job, struct file *const streams[3], struct dentry *folder)
{
    task->past_cpu = 0;
    task->switches = 0;
    task->traffic = (struct traffic){0};
    allowance_adopt_memory(job, task->memory);
    for (int fd = 0; fd < 3; fd++)
        TRY(fd_replace(task->files, fd, streams[fd], false));
    return fs_context_enter(task->fs, &root, folder);
}

int standby_adopt(struct job *job, struct file *const streams[3], struct fs_context *folder)
{
    struct kernel *kernel = job->kernel;
    AUTO_DENTRY place = NULL;
    TRY(fs_lookup(&(struct path_request){&root, folder, NULL, "."}, 0, &place));

    struct process *process = TAKE(kernel->job_table.standby);
    job_add_process(job, process);
    job->command = process;
    job->adopted = job->briefing_due = true;
    process->started = monotonic_now();
    process->past_usage = process->children_usage = (struct usage){0};
    process->limits[RLIMIT_NPROC] = (struct rlimit){kernel->config.limits.pids, kernel->config.limits.pids};
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling)
        TRY(move_task(task, job, streams, place));
    if (streams_terminal(job->streams) && process->session == process->pid && !process->terminal)
        terminal_acquire(streams_terminal(job->streams), &process_first_task(process)->caller);
    wait_queue_wake(&kernel->job_table.adopted, ALL_EVENTS);
    return 0;
}
