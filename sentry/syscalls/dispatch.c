#include "sentry/syscalls/dispatch.h"

#include "sentry/jobs/job.h"
#include "sentry/syscalls/numbers.h"
#include "sentry/syscalls/observe.h"
#include "sentry/syscalls/syscalls.h"

#include <stdio.h>
#include <sys/socket.h>

#define PASS(index, type, kind, size) , (type)arguments[index]
#define SYSCALL(name, ...)                                                 \
    static long serve_##name(struct task *task, const uint64_t *arguments) \
    {                                                                      \
        return sys_##name(task EACH_ARGUMENT(PASS, __VA_ARGS__));          \
    }
#define PARTIAL(name, missing, ...) SYSCALL(name, __VA_ARGS__)
#define REFUSED(name, error, why)
#include "sentry/syscalls/rows.h"

static const struct syscall syscalls[SYSCALL_LIMIT] = {
#define DESCRIBE(index, type, kind, size) .arguments[index] = {kind, size},
#define SYSCALL(name, ...) [__NR_##name] = {.serve = serve_##name, EACH_ARGUMENT(DESCRIBE, __VA_ARGS__)},
#define PARTIAL(name, missing, ...) SYSCALL(name, __VA_ARGS__)
#define REFUSED(name, error, why) [__NR_##name] = {.refusal = (error)},
#include "sentry/syscalls/rows.h"
};

static const char *const names[SYSCALL_LIMIT] = {
#define SYSCALL(name, ...) [__NR_##name] = #name,
#define PARTIAL(name, ...) [__NR_##name] = #name,
#define REFUSED(name, ...) [__NR_##name] = #name,
#include "sentry/syscalls/rows.h"
};

static bool in_table(long number)
{
    return number >= 0 && number < SYSCALL_LIMIT;
}

const char *syscall_name(long number, char spare[static 32])
{
    if (in_table(number) && names[number])
        return names[number];
    (void)snprintf(spare, 32, "syscall_%ld", number);
    return spare;
}

static long note_unsupported(struct task *task, long number, long error)
{
    char spare[32];
    report_unsupported(task->kernel, syscall_name(number, spare));
    return error;
}

long syscall_unsupported(struct task *task, long error)
{
    return note_unsupported(task, task->syscall, error);
}

static long serve(struct task *task, long number, const struct syscall *call, const uint64_t *arguments)
{
    if (call->serve)
        return call->serve(task, arguments);
    return note_unsupported(task, number, call->refusal ? -call->refusal : -ENOSYS);
}

/* Apart, so that the trace's buffer is on the fiber's stack only when it is needed. */
static __attribute__((noinline)) long serve_observed(struct task *task, long number,
                                                     const struct syscall *call, const uint64_t *arguments)
{
    struct observed_call observed;
    report_pace_trace(task);
    observe_begin(&observed, task, number, call, arguments);
    long result = serve(task, number, call, arguments);
    observe_end(task, result);
    return result;
}

void syscall_dispatch(struct task *task, long number)
{
    static const struct syscall unknown;
    const struct syscall *call = in_table(number) ? &syscalls[number] : &unknown;
    uint64_t arguments[SYSCALL_ARGUMENTS];
    registers_syscall_arguments(context_registers(task->context), arguments);
    task->kernel->outcome.syscalls++;
    task->syscall = number;
    task->keep_registers = false;

    struct job *job = task->process->job;
    job->outcome.syscalls++;
    long result = (job->report.calls ? serve_observed : serve)(task, number, call, arguments);
    if (!task->keep_registers)
        registers_set_result(context_registers(task->context), result);
    call_end(task);
}

void syscall_refuse_foreign(struct task *task)
{
    report_unsupported(task->kernel, "int 0x80");
    registers_set_result(context_registers(task->context), -ENOSYS);
}

void syscall_list_prefetches(struct prefetch prefetches[SYSCALL_LIMIT][PREFETCHES_PER_CALL])
{
    static const uint8_t ways[] = {[ARGUMENT_STRING] = PREFETCH_STRING,
                                   [ARGUMENT_INPUT] = PREFETCH_FIXED,
                                   [ARGUMENT_BUFFER] = PREFETCH_BUFFER};
    for (size_t number = 0; number < SYSCALL_LIMIT; number++) {
        size_t count = 0;
        for (uint8_t i = 0; i < SYSCALL_ARGUMENTS && count < PREFETCHES_PER_CALL; i++) {
            uint8_t way = ways[syscalls[number].arguments[i].kind];
            if (way)
                prefetches[number][count++] = (struct prefetch){way, i, syscalls[number].arguments[i].size};
        }
    }
}
