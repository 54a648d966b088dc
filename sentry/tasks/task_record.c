#include "fs/record.h"
#include "platform/vectors.h"
#include "sentry/memory/record.h"
#include "sentry/signal/record.h"
#include "sentry/tasks/lifetime.h"
#include "sentry/tasks/record_parts.h"

#include <limits.h>

static const struct field fields[] = {
    FIELD_ANY(struct task, clear_tid),
    FIELD_ANY(struct task, robust_list),
    FIELD_WITHIN(struct task, parent_death_signal, 0, SIGNAL_COUNT),
    FIELD_ANY(struct task, switches),
    FIELD_WITHIN(struct task, vfork_parent, 0, ID_LIMIT - 1),
    FIELD_ANY(struct task, vfork_waiting),
    FIELD_WITHIN(struct task, syscall, -1, INT_MAX),
    FIELD_ANY(struct task, keep_registers),
    FIELD_WITHIN(struct task, restart_deadline, 0, NEVER),
    FIELD_ANY(struct task, restarted),
};

/* ---- Registers ---- */

#define REGISTER(name) FIELD_ANY(struct registers, name)

static const struct field register_fields[] = {
    REGISTER(r8),  REGISTER(r9),  REGISTER(r10),   REGISTER(r11),     REGISTER(r12),
    REGISTER(r13), REGISTER(r14), REGISTER(r15),   REGISTER(rdi),     REGISTER(rsi),
    REGISTER(rbp), REGISTER(rbx), REGISTER(rdx),   REGISTER(rax),     REGISTER(rcx),
    REGISTER(rsp), REGISTER(rip), REGISTER(flags), REGISTER(fs_base),
};

static void save_context(struct saver *saver, struct task *task)
{
    char vectors[VECTORS_MAX_BYTES];
    if (context_save_vectors(task->context, vectors))
        saver_fail(saver, "the registers of process %d could not be read", task->process->pid);
    save_fields(saver, context_registers(task->context), register_fields);
    save_bytes(saver, vectors, platform_vector_size(task->kernel->platform));
}

static void restore_context(struct restorer *restorer, struct task *task)
{
    restore_try(restorer, context_create(task->memory->space, &task->caller, &task->context));
    restore_fields(restorer, context_registers(task->context), register_fields);
    char vectors[VECTORS_MAX_BYTES];
    restore_exactly(restorer, vectors, platform_vector_size(task->kernel->platform));
    restore_try(restorer, context_load_vectors(task->context, vectors));
    task->vectors_stowed = true;
}

/* ---- The blocked call ---- */

static const struct field call_fields[] = {
    FIELD_WITHIN(struct task, caller.progress.steps, 0, INT_MAX),
    FIELD_WITHIN(struct task, call.deadline, 0, NEVER),
    FIELD_WITHIN(struct task, call.requeued.pid, 0, ID_LIMIT - 1),
    FIELD_ANY(struct task, call.requeued.address),
    FIELD_ANY(struct task, call.requeued.shared),
    FIELD_ANY(struct task, call.requeued.watch),
};

static void save_call(struct saver *saver, const struct task *task)
{
    const struct progress *progress = &task->caller.progress;
    save_fields(saver, task, call_fields);
    save_number(saver, progress->io ? progress->io_size - progress->io->remaining : progress->moved);
    for (size_t slot = 0; slot < CALL_FILES; slot++) {
        save_number(saver, (unsigned)task->call.files[slot].fd);
        save_file(saver, task->call.files[slot].file);
    }
}

static void restore_call(struct restorer *restorer, struct task *task)
{
    restore_require(restorer, task->syscall >= 0);
    task->caller.progress.resumed = task->restarted = true;
    restore_fields(restorer, task, call_fields);
    task->caller.progress.moved = restore_number(restorer, IO_MAX);
    for (size_t slot = 0; slot < CALL_FILES; slot++) {
        task->call.files[slot].fd = (int)restore_number(restorer, INT_MAX);
        struct file *file = restore_optional_file(restorer);
        task->call.files[slot].file = file ? file_get(file) : NULL;
    }
}

/* ---- The task ---- */

static void save_task(struct saver *saver, void *object)
{
    struct task *task = object;
    save_reference(saver, &process_kind, task->process);
    save_number(saver, (unsigned)task->tid);
    save_reference(saver, &memory_kind, task->memory);
    save_number(saver, task->memory->owner == task->process->pid);
    save_reference(saver, &fdtable_kind, task->files);
    save_fs_context(saver, task->fs);
    save_string(saver, task->name);
    save_fields(saver, task, fields);
    save_task_attributes(saver, &task->attributes);
    save_traffic(saver, &task->traffic);
    nanoseconds cpu = task_cpu_clock(task);
    save_number(saver, (uint64_t)MIN(MAX(cpu, 0), MOST_CPU_TIME));
    save_task_signals(saver, task);
    save_context(saver, task);
    save_number(saver, task->rest == REST_IN_CALL);
    if (task->rest == REST_IN_CALL)
        save_call(saver, task);
}

static struct task *start_frozen(struct restorer *restorer)
{
    struct process *process = restore_reference(restorer, &process_kind);
    struct kernel *kernel = process->kernel;
    int tid = restore_id(restorer);
    restore_require(restorer, !process->zombie && (tid == process->pid || !process_find(kernel, tid)));
    struct task *task = restore_made(restorer, task_allocate(kernel, tid));
    task->rest = REST_BETWEEN_CALLS;
    task_start(task, process);
    kernel->ids_in_use -= tid == process->pid; /* the process has counted that one */
    restore_check_ids(restorer);
    return task;
}

static void *restore_task(struct restorer *restorer)
{
    struct task *task = start_frozen(restorer);
    task->memory = memory_get(restore_reference(restorer, &memory_kind));
    if (restore_number(restorer, 1))
        task->memory->owner = task->process->pid;
    task->files = fdtable_get(restore_reference(restorer, &fdtable_kind));
    task->fs = fs_context_get(restore_fs_context(restorer));
    restore_task_name(restorer, task->name);
    restore_fields(restorer, task, fields);
    restore_require(restorer, task->vfork_parent != INIT_PID);
    restore_task_attributes(restorer, &task->attributes);
    restore_traffic(restorer, &task->traffic);
    task->past_cpu = (nanoseconds)restore_number(restorer, MOST_CPU_TIME);
    restore_task_signals(restorer, task);
    restore_context(restorer, task);
    if (restore_number(restorer, 1)) {
        task->rest = REST_IN_CALL;
        restore_call(restorer, task);
    }
    return task;
}

const struct object_kind task_kind = {.tag = "task", .save = save_task, .restore = restore_task};
