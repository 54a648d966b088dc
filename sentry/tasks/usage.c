/* The guest's own view of what its tasks have used. Budgets do not rely on it. */
#include "sentry/memory/memory.h"
#include "sentry/tasks/lifetime.h"

/* A process that borrows another's memory, as a vfork child does, has only its threads' time. */
static struct memory *own_memory(const struct process *process)
{
    const struct task *task = process_first_task(process);
    return task && task->memory && task->memory->owner == process->pid ? task->memory : NULL;
}

void usage_add(struct usage *total, const struct usage *part)
{
    total->user = time_add(total->user, part->user);
    total->system = time_add(total->system, part->system);
    total->minor_faults += part->minor_faults;
    total->major_faults += part->major_faults;
    total->switches += part->switches;
    traffic_add(&total->traffic, &part->traffic);
    total->peak_resident = MAX(total->peak_resident, part->peak_resident);
}

nanoseconds task_cpu_clock(struct task *task)
{
    return time_add(task->past_cpu, task->context ? context_cpu_clock(task->context) : 0);
}

static nanoseconds present_cpu(const struct process *process)
{
    struct memory *memory = own_memory(process);
    if (memory)
        return space_cpu_clock(memory->space);
    nanoseconds total = 0;
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling)
        total = time_add(total, task->context ? context_cpu_clock(task->context) : 0);
    return total;
}

nanoseconds process_cpu_clock(struct process *process)
{
    return time_add(time_add(process->past_usage.user, process->past_usage.system), present_cpu(process));
}

static struct usage present_usage(struct process *process)
{
    struct space_usage host = {0};
    struct memory *memory = own_memory(process);
    if (memory)
        space_usage(memory->space, &host);
    /* The host splits the time only in whole ticks. User time takes the rest, so the sum is exact. */
    nanoseconds total = present_cpu(process);
    return (struct usage){.user = MAX(total - host.system, host.user),
                          .system = host.system,
                          .minor_faults = host.minor_faults,
                          .major_faults = host.major_faults,
                          .peak_resident = host.peak_resident};
}

struct usage process_past_usage_now(struct process *process)
{
    struct usage usage = present_usage(process);
    usage_add(&usage, &process->past_usage);
    return usage;
}

struct usage process_usage(struct process *process)
{
    struct usage usage = process_past_usage_now(process);
    LIST_FOR_EACH(task, &process->tasks, struct task, sibling) {
        usage.switches += task->switches;
        traffic_add(&usage.traffic, &task->traffic);
    }
    return usage;
}

void task_settle_usage(struct task *task, bool last)
{
    struct process *process = task->process;
    if (last) {
        struct usage usage = present_usage(process);
        usage_add(&process->past_usage, &usage);
        task->past_cpu = time_add(task->past_cpu, usage.user + usage.system);
    }
    process->past_usage.switches += task->switches;
    task->switches = 0;
    traffic_add(&process->past_usage.traffic, &task->traffic);
    task->traffic = (struct traffic){0};
}
