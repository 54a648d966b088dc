#include "sentry/tasks/freeze.h"

#include "platform/vectors.h"
#include "sentry/memory/record.h"
#include "sentry/tasks/scheduler.h"

#include <stdio.h>

#define PATIENCE (5 * SECOND)
#define SHORTEST_PAUSE (100 * MICROSECOND)
#define LONGEST_PAUSE (2 * MILLISECOND)

/* Only a task's own fiber can fetch them. Once loaded again, they can be read from anywhere. */
static __attribute__((noinline)) void stow_vectors(struct task *task)
{
    UNZEROED char vectors[VECTORS_MAX_BYTES];
    bool lost = context_save_vectors(task->context, vectors) || context_load_vectors(task->context, vectors);
    if (lost && !task->dying)
        process_exit(task->process, SIGKILL);
    task->vectors_stowed = true;
}

int task_rest(struct task *task, enum rest rest, nanoseconds deadline)
{
    if (task->kernel->freezer.state != THAWED && !task->vectors_stowed) {
        stow_vectors(task); /* which may swallow a wake-up, so the caller looks again */
        return 0;
    }
    task->rest = rest;
    int result = scheduler_sleep(task, TASK_BLOCKED, deadline);
    task->rest = NOT_AT_REST;
    return result;
}

bool task_held_back(struct task *task)
{
    if (task->kernel->freezer.state == THAWED)
        return false;
    if (task->kernel->freezer.state == FREEZING &&
        !memory_code_lasts(task->memory, context_registers(task->context)->rip))
        return false;
    task->syscall = -1;
    task_rest(task, REST_BETWEEN_CALLS, NEVER);
    return true;
}

bool task_is_frozen(const struct task *task)
{
    return task->tid == INIT_PID || (task->rest && task->state == TASK_BLOCKED && task->vectors_stowed);
}

/* Interrupts those that run guest code. Gives a task that is not at rest, by preference one of those. */
static const struct task *round_up(struct kernel *kernel)
{
    const struct task *restless = NULL;
    TREE_FOR_EACH(task, &kernel->tasks, struct task, node) {
        if (task_is_frozen(task))
            continue;
        if (task->crossings % 2)
            context_interrupt(task->context);
        if (!restless || task->state == TASK_IN_GUEST)
            restless = task;
    }
    return restless;
}

static void answer(struct freezer *freezer, const struct task *restless)
{
    char problem[128];
    if (restless)
        (void)snprintf(problem, sizeof problem, "process %d (%s) did not stop within %d s",
                       restless->process->pid, restless->process->name, (int)(PATIENCE / SECOND));
    freezer->state = FROZEN;
    struct freeze_request *request = TAKE(freezer->request);
    request->done(request, restless ? problem : NULL);
}

static void check(struct timer *timer)
{
    struct kernel *kernel = CONTAINER_OF(timer, struct kernel, freezer.check);
    const struct task *restless = round_up(kernel);
    nanoseconds waited = monotonic_now() - kernel->freezer.began;
    if (restless && waited < PATIENCE)
        timer_start(&kernel->loop, timer,
                    deadline_after(MIN(MAX(waited / 8, SHORTEST_PAUSE), LONGEST_PAUSE)));
    else
        answer(&kernel->freezer, restless);
}

/* Restored calls take their places in the wait queues in this order. */
static void wake_resting(struct kernel *kernel)
{
    LIST_FOR_EACH(task, &kernel->freezer.blocked_calls, struct task, call.link)
        scheduler_wake(task);
    TREE_FOR_EACH(task, &kernel->tasks, struct task, node)
        if (task->rest)
            scheduler_wake(task);
}

void tasks_freeze(struct kernel *kernel, struct freeze_request *request)
{
    struct freezer *freezer = &kernel->freezer;
    ASSERT(!freezer->request);
    freezer->state = FREEZING;
    freezer->request = request;
    freezer->began = monotonic_now();
    freezer->check.expired = check;
    wake_resting(kernel);
    timer_start(&kernel->loop, &freezer->check, 0);
}

void tasks_thaw(struct kernel *kernel)
{
    struct freezer *freezer = &kernel->freezer;
    if (freezer->state == THAWED)
        return;
    freezer->state = THAWED;
    freezer->request = NULL;
    timer_stop(&kernel->loop, &freezer->check);
    wake_resting(kernel);
}
