#include "sentry/stacks/stop.h"

#include "sentry/jobs/job.h"
#include "sentry/memory/memory.h"
#include "sentry/stacks/capture.h"

/* Asking for a thread's CPU time takes a trip to its mapper. */
enum { MAX_THREADS_WEIGHED = 64 };

/* Those for which Linux would dump core. */
static bool is_crash(int signal)
{
    static const int crashes[] = {SIGSEGV, SIGABRT, SIGBUS,  SIGILL,  SIGFPE,
                                  SIGTRAP, SIGSYS,  SIGQUIT, SIGXCPU, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        if (signal == crashes[i])
            return true;
    return false;
}

static bool has_stack(const struct task *task)
{
    return task && task->memory && task->context;
}

/* For a sandbox that goes on: nothing is held, and no file stays open. */
static struct capture *capture_python(struct task *task)
{
    struct capture *capture = capture_take(task, false);
    if (capture && capture->python.count) {
        capture_close_files(capture);
        return capture;
    }
    if (capture)
        capture_free(capture);
    return NULL;
}

void stacks_note_fatal_signal(struct task *task, int signal)
{
    struct job *job = task->process->job;
    if (!job || task->process != job->command || !is_crash(signal) || !has_stack(task) ||
        job->report.stacks[0])
        return;
    if (!job_is_main(job)) {
        job->report.stacks[0] = capture_python(task);
        return;
    }
    bool in_guest = task->crossings % 2;
    job->report.stacks[0] = capture_take(task, !in_guest || context_halt(task->context));
    if (in_guest)
        platform_hold(task->kernel->platform, false);
}

/* How much a process has to do with the limit. On the wall clock, only one that is running has any. */
static uint64_t blame(const struct process *process, enum run_status status)
{
    struct task *first = process_first_task(process);
    struct space_usage usage;
    if (!has_stack(first) || space_usage(first->memory->space, &usage))
        return 0;
    if (status == RUN_MEMORY_LIMIT)
        return usage.anonymous + usage.page_tables;
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling)
        if (task->state != TASK_BLOCKED || status == RUN_CPU_LIMIT)
            return (uint64_t)(usage.user + usage.system) + 1;
    return 0;
}

static struct task *first_task(const struct process *process)
{
    return process ? process_first_task(process) : NULL;
}

static struct process *choose_process(struct job *job, enum run_status status)
{
    struct process *chosen = job->command;
    uint64_t most = 0;
    LIST_FOR_EACH(process, &job->processes, struct process, job_link) {
        uint64_t share = blame(process, status);
        if (share > most) {
            most = share;
            chosen = process;
        }
    }
    return chosen;
}

static struct task *choose_thread(struct process *process, enum run_status status)
{
    struct task *chosen = process_first_task(process);
    nanoseconds most = -1;
    unsigned weighed = 0;
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling) {
        if (!has_stack(task) || (task->state == TASK_BLOCKED && status != RUN_CPU_LIMIT) ||
            weighed++ >= MAX_THREADS_WEIGHED)
            continue;
        nanoseconds used = context_cpu_clock(task->context);
        if (used > most) {
            most = used;
            chosen = task;
        }
    }
    return chosen;
}

static void kill_the_rest(struct kernel *kernel, const struct task *suspect, const struct task *script)
{
    struct memory *kept[] = {suspect->memory, has_stack(script) ? script->memory : suspect->memory};
    LIST_FOR_EACH(memory, &kernel->memories, struct memory, link)
        if (memory != kept[0] && memory != kept[1])
            space_signal(memory->space, SIGKILL);
}

static bool awaits_stacks(const struct job *job, enum run_status status)
{
    return status > RUN_SIGNALED && status != RUN_ERROR && !job->report.stacks[0];
}

void stacks_note_limit(struct kernel *kernel)
{
    enum run_status status = kernel->outcome.status;
    struct job *job = kernel->job_table.main;
    if (!job || !awaits_stacks(job, status))
        return;
    struct capture **stacks = job->report.stacks;
    platform_hold(kernel->platform, true);
    struct task *script = first_task(job->command);
    struct task *writer = status == RUN_OUTPUT_LIMIT ? task_find(kernel, kernel->stopped_by) : NULL;
    struct task *suspect = has_stack(writer) ? writer : first_task(choose_process(job, status));
    if (!has_stack(suspect))
        return;
    kill_the_rest(kernel, suspect, script);
    if (suspect != writer)
        suspect = choose_thread(suspect->process, status);
    stacks[0] = capture_take(suspect, context_halt(suspect->context));
    if (stacks[0] && script != suspect && has_stack(script))
        stacks[1] = capture_take(script, context_halt(script->context));
}

static struct task *first_awake(const struct process *process)
{
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling)
        if (task->state != TASK_BLOCKED)
            return task;
    return process_first_task(process);
}

void stacks_note_job_limit(struct job *job, enum run_status status, struct process *culprit)
{
    /* Any other handler may be half way through changing a file or a map that this would read. */
    struct task *writer = job->kernel->current;
    if (!awaits_stacks(job, status) || (writer && status != RUN_OUTPUT_LIMIT))
        return;
    culprit = culprit ?: choose_process(job, status);
    struct task *suspect = writer
                               ?: culprit ? first_awake(culprit)
                                          : NULL,
                *script = first_task(job->command);
    struct capture **next = job->report.stacks;
    if (has_stack(suspect) && (*next = capture_python(suspect)))
        next++;
    if (script != suspect && has_stack(script))
        *next = capture_python(script);
}
