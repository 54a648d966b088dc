#include "fs/terminal/record.h"
#include "sentry/limits.h"
#include "sentry/signal/record.h"
#include "sentry/tasks/lifetime.h"
#include "sentry/tasks/record_parts.h"
#include "sentry/time/record.h"

#define ID(member) FIELD_WITHIN(struct process, member, 0, ID_LIMIT - 1)

static const struct field fields[] = {
    ID(group),
    ID(session),
    ID(last_foreground),
    ID(creator),
    FIELD_WITHIN(struct process, started, 0, NEVER / 4),
    FIELD_ANY(struct process, did_exec),
    FIELD_ANY(struct process, subreaper),
    FIELD_ANY(struct process, undumpable),
    FIELD_WITHIN(struct process, exit_signal, 0, UINT8_MAX),
    FIELD_ANY(struct process, zombie),
    FIELD_WITHIN(struct process, wait_status, 0, UINT16_MAX),
    FIELD_ANY(struct process, stopped),
    FIELD_WITHIN(struct process, unreported_stop, 0, SIGNAL_COUNT),
    FIELD_ANY(struct process, unreported_continue),
};

static const struct field usage_fields[] = {
    FIELD_WITHIN(struct usage, user, 0, MOST_CPU_TIME),
    FIELD_WITHIN(struct usage, system, 0, MOST_CPU_TIME),
    FIELD_ANY(struct usage, minor_faults),
    FIELD_ANY(struct usage, major_faults),
    FIELD_ANY(struct usage, switches),
    FIELD_ANY(struct usage, peak_resident),
};

/* A guest can falsify its own CPU time. */
static void save_usage(struct saver *saver, struct usage usage)
{
    usage.user = MIN(MAX(usage.user, 0), MOST_CPU_TIME);
    usage.system = MIN(MAX(usage.system, 0), MOST_CPU_TIME);
    save_fields(saver, &usage, usage_fields);
    save_traffic(saver, &usage.traffic);
}

static void restore_usage(struct restorer *restorer, struct usage *usage)
{
    restore_fields(restorer, usage, usage_fields);
    restore_traffic(restorer, &usage->traffic);
}

/* RLIMIT_NPROC follows the new sandbox's --pids, unless the process has lowered it. */
static void save_limits(struct saver *saver, const struct process *process)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        rlim_t usual = resource == RLIMIT_NPROC ? process->kernel->config.limits.pids : RLIM_INFINITY;
        const struct rlimit *limit = &process->limits[resource];
        save_number(saver, limit->rlim_cur == usual ? RLIM_INFINITY : limit->rlim_cur);
        save_number(saver, limit->rlim_max == usual ? RLIM_INFINITY : limit->rlim_max);
    }
}

static void restore_limits(struct restorer *restorer, struct process *process)
{
    limits_init(process);
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        rlim_t soft = restore_number(restorer, UINT64_MAX), hard = restore_number(restorer, UINT64_MAX);
        hard = MIN(hard, process->limits[resource].rlim_max);
        process->limits[resource] = (struct rlimit){MIN(soft, hard), hard};
    }
}

static void save_process(struct saver *saver, void *object)
{
    struct process *process = object;
    save_reference(saver, &ids_kind, process->kernel);
    save_number(saver, (unsigned)process->pid);
    save_reference(saver, &process_kind, process->parent);
    save_string(saver, process->name);
    save_fields(saver, process, fields);
    save_task_attributes(saver, &process->ended_leader);
    save_limits(saver, process);
    save_usage(saver, process_past_usage_now(process));
    save_usage(saver, process->children_usage);
    if (process->zombie)
        return;
    save_terminal(saver, process->terminal);
    save_process_timers(saver, process);
    save_process_signals(saver, process);
}

static void *restore_process(struct restorer *restorer)
{
    struct kernel *kernel = restore_reference(restorer, &ids_kind);
    int pid = restore_id(restorer);
    struct process *parent = restore_optional(restorer, &process_kind);
    restore_require(restorer, !process_find(kernel, pid) && !(parent && parent->zombie));

    struct process *process = restore_alloc(restorer, sizeof *process);
    process->kernel = kernel;
    process->pid = pid;
    process->parent = parent;
    process_enter(process);
    kernel->ids_in_use++;
    restore_check_ids(restorer);

    restore_task_name(restorer, process->name);
    restore_fields(restorer, process, fields);
    process->exiting = process->zombie;
    restore_task_attributes(restorer, &process->ended_leader);
    restore_limits(restorer, process);
    restore_usage(restorer, &process->past_usage);
    restore_usage(restorer, &process->children_usage);
    if (process->zombie)
        return process;
    process->terminal = restore_controlling_terminal(restorer, process->session);
    restore_process_timers(restorer, process);
    restore_process_signals(restorer, process);
    return process;
}

static void finish_process(struct restorer *restorer, void *object)
{
    const struct process *process = object;
    restore_require(restorer, process->zombie ? process->parent != NULL : process->task_count > 0);
}

const struct object_kind process_kind = {
    .tag = "proc", .save = save_process, .restore = restore_process, .finish = finish_process};
