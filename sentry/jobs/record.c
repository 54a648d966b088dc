#include "sentry/jobs/record.h"

#include "sentry/jobs/originals.h"
#include "sentry/jobs/streams.h"
#include "sentry/memory/memory.h"
#include "sentry/tasks/record.h"

/* Far from overflow, however they are added up. */
#define LONGEST (NEVER / 4)
#define LAST_ID (UINT64_MAX / 2)

static void save_ids(struct saver *saver, void *object)
{
    const struct kernel *kernel = object;
    save_number(saver, kernel->job_table.last_id);
}

static void *restore_ids(struct restorer *restorer)
{
    struct job_table *table = &restorer->kernel->job_table;
    uint64_t last_id = restore_number(restorer, LAST_ID);
    table->last_id = MAX(table->last_id, last_id);
    return table;
}

const struct object_kind job_ids_kind = {.tag = "jids", .save = save_ids, .restore = restore_ids};

static const struct field config_fields[] = {
    FIELD_ANY(struct config, limits.files), FIELD_ANY(struct config, flags),
    FIELD_ANY(struct config, trace),        FIELD_ANY(struct config, summary),
    FIELD_ANY(struct config, collect),
};

static const struct field count_fields[] = {
    FIELD_WITHIN(struct command_body, argument_count, 1, UINT32_MAX),
    FIELD_ANY(struct command_body, environment_count),
    FIELD_ANY(struct command_body, exposed_count),
    FIELD_ANY(struct command_body, folder_count),
};

static const struct field job_fields[] = {
    FIELD_WITHIN(struct job, state, JOB_RUNNING, JOB_LINGERING),
    FIELD_WITHIN(struct job, started, 0, LONGEST),
    FIELD_WITHIN(struct job, pid, 1, INT32_MAX),
    FIELD_ANY(struct job, adopted),
    FIELD_ANY(struct job, briefing_due),
    FIELD_ANY(struct job, stopped),
    FIELD_ANY(struct job, out_of_memory),
    FIELD_ANY(struct job, collects),
    FIELD_WITHIN(struct job, allowance.cpu_limit, 0, NEVER),
    FIELD_WITHIN(struct job, allowance.guest, 0, LONGEST),
    FIELD_WITHIN(struct job, allowance.sentry, 0, LONGEST),
    FIELD_ANY(struct job, allowance.peak_memory),
    FIELD_WITHIN(struct job, outcome.status, RUN_EXITED, RUN_ERROR),
    FIELD_WITHIN(struct job, outcome.code, 0, UINT8_MAX),
    FIELD_WITHIN(struct job, outcome.cpu, 0, NEVER),
    FIELD_WITHIN(struct job, outcome.guest_cpu, 0, LONGEST),
    FIELD_ANY(struct job, outcome.peak_memory),
    FIELD_ANY(struct job, outcome.refused_allocations),
    FIELD_ANY(struct job, outcome.syscalls),
};

static const struct field original_fields[] = {
    FIELD_ANY(struct original, inode), FIELD_ANY(struct original, contents), FIELD_ANY(struct original, size),
    FIELD_ANY(struct original, mode),  FIELD_ANY(struct original, modified),
};

static void save_job(struct saver *saver, void *object)
{
    const struct job *job = object;
    save_number(saver, job->id);
    save_fields(saver, &job->config, config_fields);
    save_string(saver, job->label);
    save_fields(saver, &job->invocation.counts, count_fields);
    save_bytes(saver, job->invocation.strings, job->invocation.size);
    save_fields(saver, job, job_fields);
    save_string(saver, job->outcome.message);
    save_signed(saver, timer_deadline(&job->allowance.wall));
    save_number(saver, job->originals.count);
    TREE_FOR_EACH(original, &job->originals, struct original, node) {
        save_number(saver, original->node.key);
        save_fields(saver, original, original_fields);
    }
}

static void restore_text(struct restorer *restorer, char *to, size_t capacity)
{
    const char *text = restore_string(restorer, capacity);
    memcpy(to, text, strlen(text) + 1);
}

static struct job *recreate(struct restorer *restorer)
{
    struct kernel *kernel = restorer->kernel;
    uint64_t id = restore_number(restorer, kernel->job_table.last_id);
    restore_require(restorer, id && !job_find(kernel, id) && kernel->job_table.by_id.count < MAX_JOBS);
    struct config config = {0};
    restore_fields(restorer, &config, config_fields);
    config.flags |= JOB_KEPT;
    return restore_made(restorer, job_create(kernel, &config, id));
}

static void *restore_job(struct restorer *restorer)
{
    struct job *job = recreate(restorer);
    restore_text(restorer, job->label, sizeof job->label);
    struct command_body counts;
    size_t size;
    restore_fields(restorer, &counts, count_fields);
    const char *strings = restore_bytes(restorer, INVOCATION_MAX_BYTES, &size);
    restore_try(restorer, invocation_set(&job->invocation, counts, strings, size));
    restore_fields(restorer, job, job_fields);
    job->allowance.past = job->allowance.guest;
    restore_text(restorer, job->outcome.message, sizeof job->outcome.message);
    timer_start(restorer->loop, &job->allowance.wall, restore_signed(restorer, 0, NEVER));
    for (size_t count = restore_count(restorer, SIZE_MAX); count; count--) {
        struct original *original = restore_alloc(restorer, sizeof *original);
        tree_insert(&job->originals, &original->node, restore_number(restorer, UINT64_MAX));
        restore_fields(restorer, original, original_fields);
    }
    return job;
}

static void save_job_links(struct saver *saver, void *object)
{
    const struct job *job = object;
    size_t count = 0;
    LIST_FOR_EACH(process, &job->processes, struct process, job_link)
        count++;
    save_number(saver, count);
    LIST_FOR_EACH(process, &job->processes, struct process, job_link)
        save_reference(saver, &process_kind, process);
    save_reference(saver, &process_kind, job->command);
    save_job_streams(saver, job);
}

static void restore_job_links(struct restorer *restorer, void *object)
{
    struct job *job = object;
    restore_require(restorer, !job->streams);
    for (size_t count = restore_count(restorer, SIZE_MAX); count; count--) {
        struct process *process = restore_reference(restorer, &process_kind);
        restore_require(restorer, !process->job && !process->zombie);
        job_add_process(job, process);
    }
    job->command = restore_optional(restorer, &process_kind);
    restore_require(restorer, !job->command || (job->command->job == job && job->state == JOB_RUNNING));
    restore_job_streams(restorer, job);
}

static void finish_job(struct restorer *restorer, void *object)
{
    struct job *job = object;
    bool can_end = job->stopped ? !list_empty(&job->processes) : job->command != NULL;
    restore_require(restorer, job->streams && (job->state != JOB_RUNNING || can_end));
    if (job->state != JOB_RUNNING)
        streams_end(job->streams);
    LIST_FOR_EACH(process, &job->processes, struct process, job_link)
        LIST_FOR_EACH(task, &process->tasks, struct task, sibling)
            if (task->memory)
                memory_charge_to(task->memory, job->id);
}

const struct object_kind job_kind = {.tag = "job ",
                                     .save = save_job,
                                     .restore = restore_job,
                                     .save_links = save_job_links,
                                     .restore_links = restore_job_links,
                                     .finish = finish_job};

static void save_table(struct saver *saver, void *object)
{
    const struct kernel *kernel = object;
    save_reference(saver, &process_kind, kernel->job_table.standby);
    save_number(saver, kernel->job_table.host_changes);
}

static void *restore_table(struct restorer *restorer)
{
    struct kernel *kernel = restorer->kernel;
    kernel->job_table.standby = restore_optional(restorer, &process_kind);
    kernel->job_table.host_changes = restore_number(restorer, UINT64_MAX);
    return kernel;
}

static void finish_table(struct restorer *restorer, void *object)
{
    const struct process *standby = restorer->kernel->job_table.standby;
    restore_require(restorer, !standby || (standby->job && standby != standby->job->command));
}

const struct object_kind job_table_kind = {
    .tag = "jobs", .save = save_table, .restore = restore_table, .finish = finish_table};

void jobs_save_ids(struct saver *saver, struct kernel *kernel)
{
    save_object(saver, &job_ids_kind, kernel);
}

void jobs_save(struct saver *saver, struct kernel *kernel)
{
    TREE_FOR_EACH(job, &kernel->job_table.by_id, struct job, node)
        if (job->pid)
            save_object(saver, &job_kind, job);
    save_object(saver, &job_table_kind, kernel);
}

bool jobs_hold_every_process(struct kernel *kernel)
{
    TREE_FOR_EACH(process, &kernel->processes, struct process, node)
        if (process->pid != INIT_PID && !process->zombie && !process->job)
            return false;
    return true;
}
