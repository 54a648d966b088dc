/* The root of the tasks' records, and the parts that they share. */
#include "sentry/ipc/record.h"
#include "sentry/machine.h"
#include "sentry/tasks/lifetime.h"
#include "sentry/tasks/record_parts.h"

#include <limits.h>
#include <sched.h>

static const struct field id_fields[] = {
    FIELD_WITHIN(struct kernel, last_id, 0, ID_LIMIT - 1),
    FIELD_ANY(struct kernel, ids_wrapped),
    FIELD_WITHIN(struct kernel, started, 0, NEVER / 4),
    FIELD_WITHIN(struct kernel, segments.last_id, 0, INT_MAX),
    FIELD_WITHIN(struct kernel, semaphore_sets.last_id, 0, INT_MAX),
};

static void save_ids(struct saver *saver, void *kernel)
{
    save_fields(saver, kernel, id_fields);
}

static void *restore_ids(struct restorer *restorer)
{
    struct kernel *kernel = restorer->kernel;
    if (!task_find(kernel, INIT_PID))
        restore_try(restorer, init_create(kernel));
    restore_require(restorer, kernel->processes.count == 1);
    restore_fields(restorer, kernel, id_fields);
    /* A sandbox that has run no command has given out no id. */
    kernel->last_id = MAX(kernel->last_id, INIT_PID);
    kernel->started = MIN(kernel->started, monotonic_now());
    process_find(kernel, INIT_PID)->started = kernel->started;
    kernel->freezer.state = FROZEN;
    return kernel;
}

const struct object_kind ids_kind = {.tag = "pids", .save = save_ids, .restore = restore_ids};

int restore_id(struct restorer *restorer)
{
    struct kernel *kernel = restorer->kernel;
    int id = (int)restore_number(restorer, kernel->ids_wrapped ? ID_LIMIT - 1 : (unsigned)kernel->last_id);
    restore_require(restorer, id && !task_find(kernel, id));
    return id;
}

void restore_check_ids(struct restorer *restorer)
{
    if (restorer->kernel->ids_in_use > ids_allowed(restorer->kernel))
        restore_try(restorer, -EAGAIN);
}

void restore_task_name(struct restorer *restorer, char name[TASK_NAME_BYTES])
{
    const char *saved = restore_string(restorer, TASK_NAME_BYTES);
    memcpy(name, saved, strlen(saved) + 1);
}

static const struct field attribute_fields[] = {
    FIELD_WITHIN(struct task_attributes, nice, PRIO_MIN, PRIO_MAX - 1),
    FIELD_WITHIN(struct task_attributes, policy, SCHED_OTHER, SCHED_IDLE),
    FIELD_ANY(struct task_attributes, reset_on_fork),
    FIELD_ANY(struct task_attributes, avoided_cores),
    FIELD_WITHIN(struct task_attributes, io_priority, 0, UINT16_MAX),
    FIELD_WITHIN(struct task_attributes, memory_policy, 0, INT_MAX),
    FIELD_WITHIN(struct task_attributes, timer_slack, 0, INT64_MAX),
    FIELD_ANY(struct task_attributes, no_new_privileges),
    FIELD_ANY(struct task_attributes, keep_capabilities),
    FIELD_ANY(struct task_attributes, no_huge_pages),
};

void save_task_attributes(struct saver *saver, const struct task_attributes *attributes)
{
    save_fields(saver, attributes, attribute_fields);
}

void restore_task_attributes(struct restorer *restorer, struct task_attributes *attributes)
{
    restore_fields(restorer, attributes, attribute_fields);
    /* As in Linux when all of a task's cores have gone. */
    if (!(~attributes->avoided_cores & machine_core_mask(restorer->kernel)))
        attributes->avoided_cores = 0;
}

static const struct field traffic_fields[] = {
    FIELD_ANY(struct traffic, bytes_read),
    FIELD_ANY(struct traffic, bytes_written),
    FIELD_ANY(struct traffic, reads),
    FIELD_ANY(struct traffic, writes),
};

void save_traffic(struct saver *saver, const struct traffic *traffic)
{
    save_fields(saver, traffic, traffic_fields);
}

void restore_traffic(struct restorer *restorer, struct traffic *traffic)
{
    restore_fields(restorer, traffic, traffic_fields);
}

/* Parents come before their children, and siblings in the order in which wait looks at them. */
static void save_family(struct saver *saver, struct process *root)
{
    for (struct process *process = root; process;) {
        save_object(saver, &process_kind, process);
        struct process *next = LIST_FIRST_OF(&process->children, struct process, sibling);
        for (; !next && process != root; process = process->parent)
            next = LIST_NEXT_OF(&process->parent->children, process, sibling);
        process = next;
    }
}

/* The order of the blocked calls is that of every wait queue. */
static void save_call_order(struct saver *saver, void *object)
{
    const struct freezer *freezer = object;
    LIST_FOR_EACH(task, &freezer->blocked_calls, struct task, call.link)
        save_reference(saver, &task_kind, task);
    save_reference(saver, &task_kind, NULL);
}

static void *restore_call_order(struct restorer *restorer)
{
    struct freezer *freezer = &restorer->kernel->freezer;
    for (struct task *task; (task = restore_optional(restorer, &task_kind));) {
        restore_require(restorer, task->caller.progress.resumed && !list_linked(&task->call.link));
        list_append(&freezer->blocked_calls, &task->call.link);
    }
    return freezer;
}

const struct object_kind call_order_kind = {
    .tag = "wait", .save = save_call_order, .restore = restore_call_order};

void tasks_save(struct saver *saver, struct kernel *kernel)
{
    TREE_FOR_EACH(task, &kernel->tasks, struct task, node) {
        if (!task_is_frozen(task)) {
            saver_fail(saver, "process %d is still running", task->process->pid);
            return;
        }
        if (task->context)
            context_settle(task->context);
    }
    save_object(saver, &ids_kind, kernel);
    TREE_FOR_EACH(process, &kernel->processes, struct process, node)
        if (!process->parent && process->pid != INIT_PID)
            save_family(saver, process);
    TREE_FOR_EACH(process, &kernel->processes, struct process, node)
        LIST_FOR_EACH(task, &process->tasks, struct task, sibling)
            if (task->tid != INIT_PID)
                save_object(saver, &task_kind, task);
    save_object(saver, &call_order_kind, &kernel->freezer);
    ipc_save(saver, kernel);
}
